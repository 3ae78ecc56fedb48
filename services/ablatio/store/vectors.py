"""Keeps each embedding of an analysis, so that none is paid for or computed twice."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from ablatio.store.database import execute
from ablatio.store.tables import embeddings

_TEXTS_AT_ONCE = 128


class Vectors:
    def __init__(self, analysis_id: str, model: str) -> None:
        self._own = {"analysis_id": analysis_id, "model": model}

    def missing(self, texts: Iterable[str]) -> list[str]:
        """Each text that has no vector yet, once, in order."""
        by_hash = {_hash(text): text for text in texts}
        query = select(embeddings.c.text_hash).filter_by(**self._own)
        for hashes in _groups(list(by_hash)):
            for row in execute(query.where(embeddings.c.text_hash.in_(hashes))):
                del by_hash[row.text_hash]
        return list(by_hash.values())

    def save(self, texts: Sequence[str], vectors: Iterable[Any]) -> None:
        rows = [
            self._own | {"text_hash": _hash(text), "vector": np.asarray(vector, "<f4").tobytes()}
            for text, vector in zip(texts, vectors, strict=True)
        ]
        for group in _groups(rows):
            execute(insert(embeddings).values(group).on_conflict_do_nothing())

    def load(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Every text must have a vector."""
        hashes = [_hash(text) for text in texts]
        query = select(*embeddings.c["text_hash", "vector"]).filter_by(**self._own)
        known = {
            row.text_hash: row.vector
            for group in _groups(hashes)
            for row in execute(query.where(embeddings.c.text_hash.in_(group)))
        }
        return np.array([np.frombuffer(known[digest], "<f4") for digest in hashes])


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _groups(items: Sequence[Any]) -> Iterable[Sequence[Any]]:
    return (items[at : at + _TEXTS_AT_ONCE] for at in range(0, len(items), _TEXTS_AT_ONCE))
