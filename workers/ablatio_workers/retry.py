"""What to do about a call that brought no reply. `failed_calls` acts on the decision."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from ablatio.config import settings
from ablatio.documents import State
from ablatio.providers.types import ErrorKind, ProviderError
from ablatio.store.failures import CallHealth, RunHealth

LONGEST_BACKOFF_SECONDS = 60
THROTTLED_PATIENCE_SECONDS = 900
HOPELESS_CALLS = 5
"""This many rejections before any reply show that the fault is in the run, not in a call."""
OUTAGE_CALLS = 50
OPTIONAL_ATTEMPTS = 3
OPTIONAL_PATIENCE_SECONDS = 60
"""The study can do without an optional call, so it is not kept waiting long for one."""


@dataclass(frozen=True)
class Decision:
    retry_in: float | None
    """Seconds; None gives the call up."""
    uses_attempt: bool = False
    stop_as: State | None = None
    """What becomes of the whole analysis."""
    reason: str = ""
    gives_up_optional: bool = False
    """The model can't be used, so its other optional calls fail without being sent."""


def decide(error: ProviderError, attempts: int, health: Callable[[], RunHealth]) -> Decision:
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
            if not run.replies and run.failing_calls + 1 >= HOPELESS_CALLS:
                reason = f"The first {HOPELESS_CALLS} calls were all rejected. {error.message}"
                return Decision(None, stop_as="failed", reason=reason)
            return Decision(None)
        case ErrorKind.TRANSIENT | ErrorKind.UNREACHABLE:
            if _may_retry(attempts):
                return Decision(backoff(attempts, error.retry_after), uses_attempt=True)
            if _is_outage(error, health()):
                reason = f"The provider stays down; resume when it is back. {error.message}"
                return Decision(0, stop_as="paused", reason=reason)
            return Decision(None)


def decide_optional(
    error: ProviderError, attempts: int, health: Callable[[], CallHealth]
) -> Decision:
    """For a call that the study can do without. It never stops the analysis."""
    may_retry = _may_retry(attempts) and attempts + 1 < OPTIONAL_ATTEMPTS
    match error.kind:
        case ErrorKind.BAD_KEY | ErrorKind.NO_CREDIT | ErrorKind.UNKNOWN_MODEL:
            return Decision(None, gives_up_optional=True)
        case ErrorKind.DIALECT:
            return Decision(0, uses_attempt=True) if _may_retry(attempts) else Decision(None)
        case ErrorKind.REJECTED:
            return Decision(None)
        case _ if (error.retry_after or 0) > OPTIONAL_PATIENCE_SECONDS:
            return Decision(None, gives_up_optional=True)
        case ErrorKind.THROTTLED:
            seconds = health().seconds_failing
            if seconds + (error.retry_after or 0) > OPTIONAL_PATIENCE_SECONDS:
                return Decision(None, gives_up_optional=True)
            return Decision(backoff(0, error.retry_after or seconds / 4))
        case _ if may_retry:
            return Decision(backoff(attempts, error.retry_after), uses_attempt=True)
        case _:
            return Decision(None, gives_up_optional=not health().others_replied)


def backoff(attempts: int, at_least: float | None = None) -> float:
    ceiling = min(LONGEST_BACKOFF_SECONDS, settings().retry_seconds * 2 ** min(attempts, 20))
    asked = min(at_least or 0, THROTTLED_PATIENCE_SECONDS)
    return max(asked, random.uniform(ceiling / 2, ceiling))


def _may_retry(attempts: int) -> bool:
    return attempts + 1 < settings().max_attempts


def _throttled(error: ProviderError, run: RunHealth) -> Decision:
    if max(run.seconds_failing, error.retry_after or 0) > THROTTLED_PATIENCE_SECONDS:
        minutes = THROTTLED_PATIENCE_SECONDS // 60
        reason = f"The provider refuses every call for more than {minutes} minutes. {error.message}"
        return Decision(0, stop_as="paused", reason=reason)
    # The longer nothing has got through, the less often it is worth asking.
    lull = min(LONGEST_BACKOFF_SECONDS, run.seconds_failing / 4)
    return Decision(backoff(0, error.retry_after or lull))


def _is_outage(error: ProviderError, run: RunHealth) -> bool:
    """Failures that keep to one condition or one scenario are the requests' own."""
    if error.kind is ErrorKind.UNREACHABLE or run.failing_calls >= OUTAGE_CALLS:
        return True
    widespread = run.failing_conditions > 1 and (run.failing_scenarios > 1 or run.one_scenario)
    return widespread and (run.failing_calls >= HOPELESS_CALLS or not run.replies)
