"""From texts to embedding requests, and from their responses back to a vector for each text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ablatio.config import config
from ablatio.errors import BadInput
from ablatio.method.prompt.request import EmbeddingRequest
from ablatio.method.text import well_formed
from ablatio.providers import wire
from ablatio.providers.adapters.voyage_embeddings import read_vectors
from ablatio.providers.provider import provider_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODEL = "voyage-4"
# Voyage counts tokens, 32,000 for a text and 320,000 for a request. A token is at least a byte.
CHUNK_BYTES = 30_000
REQUEST_BYTES = 300_000
REQUEST_TEXTS = 1_000
BLANK = "(empty)"
"""Stands in for a blank text, which Voyage refuses."""


def model() -> str:
    """The PROVIDER/MODEL that `semantic: voyage_api` uses. BadInput if there is no provider."""
    providers = map(provider_of, config().providers)
    hosts = [provider.host for provider in providers if provider.capabilities.embeddings]
    if not hosts:
        raise BadInput("semantic", "`voyage_api` needs a provider of kind `voyage`.")
    # An entry in the file shows what the operator wants better than a key in the environment.
    chosen = min(hosts, key=lambda host: (not host.in_file, not host.built_in))
    return f"{chosen.name}/{MODEL}"


def requests_for(texts: Iterable[str]) -> list[EmbeddingRequest]:
    """Requests within Voyage's limits that cover the texts, with nothing sent twice.

    The same texts in the same order give the same requests. A long text may span several.
    """
    groups: list[list[str]] = []
    total = 0
    for chunk in dict.fromkeys(chunk for text in texts for chunk in _chunks(text)):
        size = len(chunk.encode())
        if not groups or len(groups[-1]) == REQUEST_TEXTS or total + size > REQUEST_BYTES:
            groups.append([])
            total = 0
        groups[-1].append(chunk)
        total += size
    return [EmbeddingRequest(model(), tuple(group)) for group in groups]


def vectors(
    texts: Sequence[str], responses: Iterable[tuple[EmbeddingRequest, bytes]]
) -> "NDArray[np.float32]":
    """A row of unit length for each text. A long text gets the mean of its chunks.

    `responses` pairs requests with their `Response.raw`, in any order, and must cover the texts.
    """
    import numpy as np  # Slow to import, and most processes never read a vector.

    if not texts:
        return np.empty((0, 0), np.float32)
    known: dict[str, NDArray[np.float32]] = {}
    for request, raw in responses:
        rows = read_vectors(wire.decode(raw), len(request.texts))
        known.update(zip(request.texts, rows, strict=True))
    sums = np.array([sum(known[chunk] for chunk in _chunks(text)) for text in texts])
    unit: NDArray[np.float32] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return unit


def _chunks(text: str) -> list[str]:
    """Halves a text until each piece fits, so that the pieces weigh about the same in the mean."""
    text = well_formed(text) if text.strip() else BLANK
    if len(text.encode()) <= CHUNK_BYTES:
        return [text]
    middle = len(text) // 2
    return _chunks(text[:middle]) + _chunks(text[middle:])
