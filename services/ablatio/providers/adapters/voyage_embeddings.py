"""Voyage's embeddings format."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ablatio.providers import wire
from ablatio.providers.wire import dig


def read_vectors(document: Any, count: int) -> NDArray[np.float32]:
    """A row of unit length for each of the request's `count` texts."""
    rows = wire.items(dig(document, "data"))
    by_index = {wire.count(dig(row, "index")): row for row in rows}
    if by_index.keys() == set(range(len(rows))):
        rows = [by_index[index] for index in range(len(rows))]
    try:
        vectors = np.array([_numbers(dig(row, "embedding")) for row in rows], np.float64)
    except (TypeError, ValueError, OverflowError):
        vectors = np.empty(0)
    if vectors.ndim == 2 and len(vectors) == count:
        with np.errstate(all="ignore"):
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if np.isfinite(lengths).all() and lengths.all():
            unit: NDArray[np.float32] = (vectors / lengths).astype(np.float32)
            return unit
    raise wire.Garbled("the response lacks a vector for some text")


def _numbers(embedding: Any) -> Any:
    """Base64 is asked for, but a server may send a plain list."""
    if isinstance(embedding, str):
        return np.frombuffer(base64.b64decode(embedding), "<f4")
    return wire.items(embedding)
