"""Superseded by `embeddings` and `live.send`, which let the queue make these calls."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt

from ablatio.config import settings
from ablatio.method.prompt.request import EmbeddingRequest
from ablatio.providers import embeddings, live
from ablatio.providers.types import Dialect, ErrorKind, ProviderError

MODEL = embeddings.MODEL
ATTEMPTS = 5
LONGEST_WAIT = 60.0
PASSING = (ErrorKind.THROTTLED, ErrorKind.TRANSIENT, ErrorKind.UNREACHABLE)


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    return embeddings.vectors(texts, [(r, _send(r)) for r in embeddings.requests_for(texts)])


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
def _send(request: EmbeddingRequest) -> bytes:
    return live.send(request, Dialect()).raw
