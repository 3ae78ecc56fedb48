"""Turn a Llama-style model in safetensors into an ONNX graph with 8-bit weights.

The graph takes `tokens`, their end position and each layer's key and value cache, and gives the
logits after the last few tokens. Weights go to disk one at a time, to keep memory low.

Products are taken in integers, with one scale per token and per row of weights: on a CPU that is
over twice as fast as a scale per block. One scale is too coarse for the few huge values that
such models have, so both sides are first turned by a Hadamard matrix, which spreads those values
out and leaves the product as it was.
"""

import json
from functools import reduce
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

WINDOW = 4
"""How many of the last tokens get logits."""
HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / 8
PAGE = 4096
CONTRIB = "com.microsoft"
STORED_TYPES = {"BF16": TensorProto.BFLOAT16, "F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT}


def read_weight(checkpoint: Path, name: str) -> NDArray[np.float32]:
    with checkpoint.open("rb") as file:
        entry = json.loads(file.read(int.from_bytes(file.read(8), "little")))[name]
        start, end = entry["data_offsets"]
        file.seek(start, 1)
        stored = helper.tensor_dtype_to_np_dtype(STORED_TYPES[entry["dtype"]])
        values = np.frombuffer(file.read(end - start), stored)
    return values.reshape(entry["shape"]).astype(np.float32)


def convert(config: dict[str, Any], checkpoint: Path, folder: Path) -> None:
    """Write `model.onnx` and `weights` in the folder."""
    caches = range(2 * config["num_hidden_layers"])
    with (folder / "weights").open("wb") as weights:
        graph = _Graph(config, checkpoint, weights)
        logits = graph.decoder()
    graph.nodes.append(helper.make_node("Identity", [logits], ["logits"]))
    described = helper.make_tensor_value_info
    inputs = [
        described("tokens", TensorProto.INT64, [1, "new"]),
        described("last_position", TensorProto.INT32, [1]),
        described("length", TensorProto.INT32, []),
        *(described(f"past{n}", TensorProto.FLOAT, [1, "heads", "room", "width"]) for n in caches),
    ]
    outputs = ["logits", *(f"present{n}" for n in caches)]
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "decoder",
            inputs,
            [described(name, TensorProto.FLOAT, None) for name in outputs],
            graph.constants,
        ),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)],
        ir_version=10,
    )
    (folder / "model.onnx").write_bytes(model.SerializeToString())


class _Graph:
    """Each method adds a piece of the network and returns the name of its output."""

    def __init__(self, config: dict[str, Any], checkpoint: Path, weights: BinaryIO) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._config = config
        self._checkpoint = checkpoint
        self._weights = weights
        self._hadamard = self._constant(HADAMARD)
        self._step = self._constant(np.array(1 / 127, np.float32))
        self._zero = self._constant(np.array(128, np.uint8))

    def decoder(self) -> str:
        embeddings = "model.embed_tokens"
        table = self._constant(self._weight(embeddings).astype(np.float16))
        state = self._node("Cast", self._node("Gather", table, "tokens"), to=TensorProto.FLOAT)
        rotations = self._rotations()
        for layer in range(self._config["num_hidden_layers"]):
            state = self._node("Add", state, self._attention(state, layer, rotations))
            state = self._node("Add", state, self._feed_forward(state, layer))
        last = self._node("Slice", state, *map(self._integers, (-WINDOW, 2**31, 1)))
        head = embeddings if self._config["tie_word_embeddings"] else "lm_head"
        return self._linear(self._norm(last, "model.norm"), head)

    def _rotations(self) -> list[str]:
        width = self._config["hidden_size"] // self._config["num_attention_heads"]
        speeds = self._config["rope_theta"] ** (-np.arange(0, width, 2) / width)
        angles = np.outer(np.arange(self._config["max_position_embeddings"]), speeds)
        return [self._constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def _attention(self, state: str, layer: int, rotations: list[str]) -> str:
        at = f"model.layers.{layer}"
        normed = self._norm(state, f"{at}.input_layernorm")
        packed = self._linear(normed, *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
        keys, values = 2 * layer, 2 * layer + 1
        mixed = self._node(
            "GroupQueryAttention",
            *(packed, "", "", f"past{keys}", f"past{values}", "last_position", "length"),
            *rotations,
            domain=CONTRIB,
            num_heads=self._config["num_attention_heads"],
            kv_num_heads=self._config["num_key_value_heads"],
            do_rotary=1,
        )
        self.nodes[-1].output.extend([f"present{keys}", f"present{values}"])
        return self._linear(mixed, f"{at}.self_attn.o_proj")

    def _feed_forward(self, state: str, layer: int) -> str:
        at = f"model.layers.{layer}"
        normed = self._norm(state, f"{at}.post_attention_layernorm")
        both = self._linear(normed, f"{at}.mlp.gate_proj", f"{at}.mlp.up_proj")
        gate, up = self._node("Split", both, axis=-1, num_outputs=2), f"up{layer}"
        self.nodes[-1].output.append(up)
        opened = self._node("Mul", gate, self._node("Sigmoid", gate))
        return self._linear(self._node("Mul", opened, up), f"{at}.mlp.down_proj")

    def _norm(self, state: str, name: str) -> str:
        scale, epsilon = self._constant(self._weight(name)), self._config["rms_norm_eps"]
        return self._node("SimplifiedLayerNormalization", state, scale, epsilon=epsilon, axis=-1)

    def _linear(self, state: str, *names: str) -> str:
        """One product with the named matrices stacked."""
        matrix = np.concatenate([self._weight(name) for name in names])
        matrix = (matrix.reshape(-1, len(HADAMARD)) @ HADAMARD).reshape(matrix.shape)
        scales = np.maximum(np.maximum(matrix.max(1), -matrix.min(1)), 1e-12) / 127
        matrix /= scales[:, None]
        # Unsigned, with 128 for zero: x86 without VNNI overflows on signed 8-bit weights.
        matrix += 128
        weights = np.ascontiguousarray(np.rint(matrix, out=matrix).astype(np.uint8).T)

        blocks = self._node("Reshape", state, self._integers(-1, len(HADAMARD)))
        turned = self._node("MatMul", blocks, self._hadamard)
        turned = self._node("Reshape", turned, self._integers(1, -1, len(weights)))
        peaks = self._node("ReduceMax", self._node("Abs", turned), self._integers(-1))
        small = self._node(
            "QuantizeLinear", self._node("Div", turned, peaks), self._step, self._zero
        )
        product = self._node(
            "MatMulIntegerToFloat",
            *(small, self._constant(weights)),
            *(self._step, self._constant(scales)),
            *(self._zero, self._zero),
            domain=CONTRIB,
        )
        return self._node("Mul", product, peaks)

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values, np.int64))

    def _weight(self, name: str) -> NDArray[np.float32]:
        return read_weight(self._checkpoint, f"{name}.weight")

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        if values.nbytes < PAGE:
            self.constants.append(numpy_helper.from_array(values, name))
            return name
        # On a page boundary, the runtime can map the file in place of copying it.
        offset = self._weights.seek(-self._weights.tell() % PAGE, 1)
        self._weights.write(values.data)
        tensor = TensorProto(
            name=name,
            dims=values.shape,
            data_type=helper.np_dtype_to_tensor_dtype(values.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        for key, value in {
            "location": "weights",
            "offset": offset,
            "length": values.nbytes,
        }.items():
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return name
