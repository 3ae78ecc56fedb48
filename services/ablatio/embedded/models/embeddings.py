"""Sentence embeddings on the CPU, for `semantic: local_embedding`."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ablatio.config import settings
from ablatio.embedded.models.hub import model_files
from ablatio.embedded.models.runtime import loading, open_session
from ablatio.method.text import well_formed

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model.onnx", "tokenizer.json")
CHUNK = 254
"""With its two markers, the longest input that the model's makers recommend."""


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """A row of unit length for each text. All of a text counts, however long it is."""
    encoder = _encoder()
    vectors = np.empty((len(texts), encoder.width), np.float32)
    # One at a time: padding for a batch gains little on a CPU, and changes the last digits.
    for row, text in enumerate(texts):
        vectors[row] = encoder.vector(text)
    return vectors


class _Encoder:
    def __init__(self) -> None:
        model, tokenizer = model_files(
            MODEL, FILES, settings().embedding_model, "ABLATIO_EMBEDDING_MODEL"
        )
        with loading(tokenizer):
            self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self._session = open_session(model)
        self._markers = self._tokens("", markers=True)
        self.width = self._states(self._markers).shape[1]

    def vector(self, text: str) -> NDArray[np.float64]:
        """The mean over all tokens. Chunks are of one size, so that none is a mere scrap."""
        tokens = self._tokens(text, markers=False)
        total = np.zeros(self.width)
        for chunk in np.array_split(tokens, max(1, -(-len(tokens) // CHUNK))):
            total += self._states(np.insert(self._markers, 1, chunk)).sum(axis=0)
        return total / np.linalg.norm(total)

    def _tokens(self, text: str, markers: bool) -> NDArray[np.int64]:
        encoding = self._tokenizer.encode(
            well_formed(text),
            add_special_tokens=markers,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return np.array(encoding.ids, np.int64)

    def _states(self, tokens: NDArray[np.int64]) -> NDArray[np.float32]:
        row = tokens[None]
        inputs = {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "token_type_ids": np.zeros_like(row),
        }
        states: NDArray[np.float32] = self._session.run(None, inputs)[0][0]
        return states


@cache
def _encoder() -> _Encoder:
    return _Encoder()
