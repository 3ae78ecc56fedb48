"""A tiny Llama, and a plain 32-bit forward pass against which conversions are checked."""

import json

import numpy as np

from ablatio.embedded.models.conversion import read_weight


def reference_logits(config, checkpoint, tokens):
    heads, shared = config["num_attention_heads"], config["num_key_value_heads"]
    width, count = config["hidden_size"] // heads, len(tokens)
    angles = np.outer(np.arange(count), config["rope_theta"] ** (-np.arange(0, width, 2) / width))
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    future = np.triu(np.full((count, count), -np.inf, np.float32), 1)

    def weight(name):
        return read_weight(checkpoint, f"model.{name}.weight")

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weight(name)

    def by_head(x):
        x = x.reshape(count, -1, width).swapaxes(0, 1)
        return x if len(x) == heads else x.repeat(heads // shared, axis=0)

    def rotate(x):
        first, second = np.split(x, 2, axis=-1)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

    state = weight("embed_tokens")[list(tokens)]
    for layer in range(config["num_hidden_layers"]):
        at = f"layers.{layer}"
        x = norm(state, f"{at}.input_layernorm")
        q, k, v = (by_head(x @ weight(f"{at}.self_attn.{part}_proj").T) for part in "qkv")
        scores = rotate(q) @ rotate(k).swapaxes(1, 2) / width**0.5 + future
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares / shares.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, -1)
        state = state + mixed @ weight(f"{at}.self_attn.o_proj").T
        x = norm(state, f"{at}.post_attention_layernorm")
        gate, up = (x @ weight(f"{at}.mlp.{part}_proj").T for part in ("gate", "up"))
        state = state + (gate / (1 + np.exp(-gate)) * up) @ weight(f"{at}.mlp.down_proj").T
    return norm(state, "norm") @ weight("embed_tokens").T


def write_tiny_llama(folder):
    """A model of random weights that reads bytes, in the files of a real one."""
    hidden, inner, vocabulary = 128, 192, 3 + 256
    config = {
        "hidden_size": hidden,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "vocab_size": vocabulary,
        "max_position_embeddings": 512,
        "rope_theta": 10_000,
        "rms_norm_eps": 1e-5,
        "tie_word_embeddings": True,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    layer_shapes = {
        "input_layernorm": (hidden,),
        "post_attention_layernorm": (hidden,),
        "self_attn.q_proj": (hidden, hidden),
        "self_attn.k_proj": (hidden // 2, hidden),
        "self_attn.v_proj": (hidden // 2, hidden),
        "self_attn.o_proj": (hidden, hidden),
        "mlp.gate_proj": (inner, hidden),
        "mlp.up_proj": (inner, hidden),
        "mlp.down_proj": (hidden, inner),
    }
    shapes = {"embed_tokens": (vocabulary, hidden), "norm": (hidden,)} | {
        f"layers.{layer}.{name}": shape for layer in (0, 1) for name, shape in layer_shapes.items()
    }
    random, header, body = np.random.default_rng(0), {}, b""
    for name, shape in shapes.items():
        values = random.normal(len(shape) == 1, 0.1, shape).astype(np.float32)
        stored = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(body), len(body) + len(stored)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        body += stored
    head = json.dumps(header).encode()

    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + body)
    (folder / "tokenizer.json").write_text(json.dumps(_byte_tokenizer()))


def _byte_tokenizer():
    markers = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    # Byte-level tokenizers write the 68 bytes that don't print as the characters from U+0100 on.
    names = [*markers, *map(chr, [*range(33, 127), *range(161, 173), *range(174, 324)])]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": number, "content": marker, "special": True, **flags}
            for number, marker in enumerate(markers)
        ],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": {name: n for n, name in enumerate(names)}, "merges": []},
    }
