"""Voyage's embeddings format."""

import base64
from typing import TYPE_CHECKING, Any

from ablatio.method.prompt.request import EmbeddingRequest
from ablatio.providers import failures, wire
from ablatio.providers.adapters.adapter import Capabilities, Sent
from ablatio.providers.hosts.host import Host, HttpRequest, HttpResponse
from ablatio.providers.types import (
    Dialect,
    ProviderError,
    Response,
    Usage,
    model_id,
)
from ablatio.providers.wire import dig

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

PATH = "/embeddings"


def capabilities(host: Host, model: str) -> Capabilities:
    return Capabilities(embeddings=True)


def encode(
    host: Host, request: EmbeddingRequest, dialect: Dialect, cache_prompt: bool
) -> HttpRequest:
    """The fields are those that the SDK's `Client.embed` sends, nulls included."""
    model = model_id(request.model)
    body = {
        "input": request.texts,
        "model": model,
        "input_type": None,
        "truncation": False,
        "output_dtype": None,
        "output_dimension": None,
        "encoding_format": "base64",
    }
    return HttpRequest(PATH, body, {"X-Voyage-Model": model})


def decode(host: Host, raw: bytes, sent: Sent) -> Response:
    document = wire.decode(raw)
    # The vectors stay in `raw`. They are read here so that an unusable body is never stored.
    read_vectors(document, len(sent.body["input"]))
    tokens = wire.count(dig(document, "usage", "total_tokens"))
    return Response(
        raw=raw,
        text="",
        finish_reason="stop",
        usage=Usage(input_tokens=tokens) if tokens else None,
        model_version=wire.one_line(dig(document, "model")) or None,
    )


def classify(host: Host, model: str, response: HttpResponse, sent: Sent | None) -> ProviderError:
    return failures.explain(host, model, response)


def read_vectors(document: Any, count: int) -> "NDArray[np.float32]":
    """A row of unit length for each of the request's `count` texts."""
    import numpy as np  # Slow to import, and most processes never read a vector.

    def numbers(embedding: Any) -> Any:
        """Base64 is asked for, but a server may send a plain list."""
        if isinstance(embedding, str):
            return np.frombuffer(base64.b64decode(embedding), "<f4")
        return wire.items(embedding)

    rows = wire.items(dig(document, "data"))
    by_index = {wire.count(dig(row, "index")): row for row in rows}
    if by_index.keys() == set(range(len(rows))):
        rows = [by_index[index] for index in range(len(rows))]
    try:
        vectors = np.array([numbers(dig(row, "embedding")) for row in rows], np.float64)
    except (TypeError, ValueError, OverflowError):
        vectors = np.empty(0)
    if vectors.ndim == 2 and len(vectors) == count:
        with np.errstate(all="ignore"):
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if np.isfinite(lengths).all() and lengths.all():
            unit: NDArray[np.float32] = (vectors / lengths).astype(np.float32)
            return unit
    raise wire.Garbled("the response lacks a vector for some text")
