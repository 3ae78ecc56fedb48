"""Voyage's embeddings, for `semantic: voyage_api`."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt

from ablatio.config import settings
from ablatio.method.text import well_formed
from ablatio.providers import failures
from ablatio.providers.provider import Provider, voyage_provider
from ablatio.providers.types import ErrorKind, ProviderError

MODEL = "voyage-4"
# Voyage counts tokens, 32,000 for a text and 320,000 for a request. A token is at least a byte.
CHUNK_BYTES = 30_000
REQUEST_BYTES = 300_000
REQUEST_TEXTS = 1_000
BLANK = "(empty)"
"""Stands in for a blank text, which Voyage refuses."""
ATTEMPTS = 5
LONGEST_WAIT = 60.0
PASSING = (ErrorKind.THROTTLED, ErrorKind.TRANSIENT, ErrorKind.UNREACHABLE)


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """A row of unit length for each text. A long text gets the mean of its chunks."""
    if not texts:
        return np.empty((0, 0), np.float32)
    provider = voyage_provider()
    chunks = [_chunks(text) for text in texts]
    distinct = list(dict.fromkeys(chunk for pieces in chunks for chunk in pieces))
    vectors: dict[str, NDArray[np.float32]] = {}
    for batch in _batches(distinct):
        vectors.update(zip(batch, _request(provider, batch), strict=True))
    sums = np.array([sum(vectors[chunk] for chunk in pieces) for pieces in chunks])
    return _unit(sums)


def _chunks(text: str) -> list[str]:
    """Of one size, so that none is a mere scrap."""
    text = well_formed(text) if text.strip() else BLANK
    if len(text.encode()) <= CHUNK_BYTES:
        return [text]
    middle = len(text) // 2
    return _chunks(text[:middle]) + _chunks(text[middle:])


def _batches(chunks: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for chunk in chunks:
        size = len(chunk.encode())
        if len(batch) == REQUEST_TEXTS or total + size > REQUEST_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(chunk)
        total += size
    yield batch


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, ProviderError) and error.kind in PASSING


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, ProviderError) else None
    backoff: float = settings().retry_seconds * 2 ** (state.attempt_number - 1)
    return min(backoff if asked is None else asked, LONGEST_WAIT)


@retry(
    retry=retry_if_exception(_may_pass), wait=_wait, stop=stop_after_attempt(ATTEMPTS), reraise=True
)
def _request(provider: Provider, texts: list[str]) -> NDArray[np.float32]:
    from voyageai.client import Client

    model = f"{provider.name}/{MODEL}"
    client = Client(
        api_key=provider.require_key(),
        base_url=provider.settings.base_url and provider.base_url,
        timeout=provider.settings.timeout_seconds,
    )
    try:
        vectors = np.array(client.embed(texts, MODEL, truncation=False).embeddings, np.float32)
    except Exception as error:  # the SDK fails in many ways on a body that it doesn't expect
        raise _translate(provider, model, error) from None
    usable = vectors.ndim == 2 and np.isfinite(vectors).all() and vectors.any(axis=1).all()
    if not usable or len(vectors) != len(texts):
        raise ProviderError(
            ErrorKind.TRANSIENT, f"{model}: the reply lacks a vector for some text."
        )
    return _unit(vectors)


def _translate(provider: Provider, model: str, error: Exception) -> ProviderError:
    from voyageai.error import APIConnectionError, VoyageError

    if isinstance(error, VoyageError) and (error.http_status or 0) >= 400:
        headers = {name.lower(): value for name, value in error.headers.items()}
        body = (error.http_body or "").encode()
        return failures.explain(provider, model, failures.Refusal(error.http_status, body, headers))
    detail = failures.quote(provider, str(error))
    if isinstance(error, APIConnectionError):
        return failures.unreachable(provider, model, detail)
    return ProviderError(ErrorKind.TRANSIENT, f"{model}: no usable reply ({detail}).")


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    unit: NDArray[np.float32] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return unit
