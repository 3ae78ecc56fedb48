"""Keeps each embedding, so that none is paid for or computed twice."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from ablatio.method.evidence import Embed
from ablatio.store.database import execute
from ablatio.store.tables import embeddings

_TEXTS_AT_ONCE = 128


def remembering(embed: Embed, model: str, analysis_id: str) -> Embed:
    own = {"analysis_id": analysis_id, "model": model}

    def vectors_of(texts: Sequence[str]) -> list[bytes]:
        hashes = {text: hashlib.sha256(text.encode()).digest() for text in texts}
        query = select(*embeddings.c["text_hash", "vector"]).filter_by(**own)
        rows = execute(query.where(embeddings.c.text_hash.in_(hashes.values())))
        known = {row.text_hash: row.vector for row in rows}
        if new := [text for text, digest in hashes.items() if digest not in known]:
            vectors = (np.asarray(vector, "<f4").tobytes() for vector in embed(new))
            fresh = dict(zip(map(hashes.__getitem__, new), vectors, strict=True))
            values = [own | {"text_hash": h, "vector": vector} for h, vector in fresh.items()]
            execute(insert(embeddings).values(values).on_conflict_do_nothing())
            known |= fresh
        return [known[hashes[text]] for text in texts]

    def embed_once(texts: Sequence[str]) -> NDArray[np.float32]:
        parts = (texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE))
        return np.array([np.frombuffer(v, "<f4") for part in parts for v in vectors_of(part)])

    return embed_once
