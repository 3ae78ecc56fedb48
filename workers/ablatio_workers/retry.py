"""What to do about a call that brought no answer. Decisions are values; `setbacks` acts on them."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from ablatio.config import settings
from ablatio.documents import State
from ablatio.providers.types import ErrorKind, ProviderError
from ablatio.store.claims import RunHealth

LONGEST_BACKOFF_SECONDS = 60
THROTTLED_PATIENCE_SECONDS = 900
HOPELESS_CALLS = 5
"""This many rejections before any answer show that the fault is in the run, not in a call."""
OUTAGE_CALLS = 50


@dataclass(frozen=True)
class Decision:
    retry_in: float | None
    """Seconds; None gives the call up."""
    uses_attempt: bool = False
    stop_as: State | None = None
    """What becomes of the whole analysis."""
    reason: str = ""


def decide(
    error: ProviderError, attempts: int, scenarios: int, health: Callable[[], RunHealth]
) -> Decision:
    """`attempts` is how many the call has used before this one."""
    match error.kind:
        case ErrorKind.BAD_KEY | ErrorKind.NO_CREDIT:
            return Decision(0, stop_as="paused", reason=error.message)
        case ErrorKind.UNKNOWN_MODEL:
            return Decision(0, stop_as="failed", reason=error.message)
        case ErrorKind.DIALECT:
            return Decision(0, uses_attempt=True) if _may_retry(attempts) else Decision(None)
        case ErrorKind.THROTTLED:
            return _throttled(error, health())
        case ErrorKind.REJECTED:
            run = health()
            if not run.answers and run.failing_calls + 1 >= HOPELESS_CALLS:
                reason = f"The first {HOPELESS_CALLS} calls were all rejected. {error.message}"
                return Decision(None, stop_as="failed", reason=reason)
            return Decision(None)
        case ErrorKind.TRANSIENT | ErrorKind.UNREACHABLE:
            if _may_retry(attempts):
                return Decision(backoff(attempts, error.retry_after), uses_attempt=True)
            if _is_outage(error, health(), scenarios):
                reason = f"The provider stays down; resume when it is back. {error.message}"
                return Decision(0, stop_as="paused", reason=reason)
            return Decision(None)


def backoff(attempts: int, at_least: float | None = None) -> float:
    ceiling = min(LONGEST_BACKOFF_SECONDS, settings().retry_seconds * 2 ** min(attempts, 20))
    asked = min(at_least or 0, THROTTLED_PATIENCE_SECONDS)
    return max(asked, random.uniform(ceiling / 2, ceiling))


def _may_retry(attempts: int) -> bool:
    return attempts + 1 < settings().max_attempts


def _throttled(error: ProviderError, run: RunHealth) -> Decision:
    if max(run.seconds_troubled, error.retry_after or 0) > THROTTLED_PATIENCE_SECONDS:
        minutes = THROTTLED_PATIENCE_SECONDS // 60
        reason = f"The provider refuses every call for more than {minutes} minutes. {error.message}"
        return Decision(0, stop_as="paused", reason=reason)
    # The longer nothing has got through, the less often it is worth asking.
    lull = min(LONGEST_BACKOFF_SECONDS, run.seconds_troubled / 4)
    return Decision(backoff(0, error.retry_after or lull))


def _is_outage(error: ProviderError, run: RunHealth, scenarios: int) -> bool:
    """Failures that keep to one condition or one scenario are the requests' own."""
    if error.kind is ErrorKind.UNREACHABLE or run.failing_calls >= OUTAGE_CALLS:
        return True
    widespread = run.failing_conditions > 1 and run.failing_scenarios >= min(2, scenarios)
    return widespread and (run.failing_calls >= HOPELESS_CALLS or not run.answers)
