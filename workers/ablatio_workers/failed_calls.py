"""Records a call that brought no answer, and stops its analysis if that is called for."""

import structlog

from ablatio.providers.types import ErrorKind, ProviderError
from ablatio.store import claims, metrics
from ablatio.store.claims import ClaimedCall
from ablatio_workers import requests, retry
from ablatio_workers.stopping import stop
from ablatio_workers.writing import persistently

log = structlog.get_logger()


def record(claim: ClaimedCall, error: ProviderError, at_least_seconds: float = 0.0) -> None:
    scenarios = len(requests.experiment(claim.analysis_id).scenarios)
    decision = retry.decide(
        error, claim.attempts, scenarios, lambda: persistently(claims.health, claim)
    )
    # First, so that the dispatcher sends nothing in this call's place.
    if decision.stop_as:
        stop(claim.analysis_id, decision.stop_as, decision.reason)
    throttled = error.kind is ErrorKind.THROTTLED
    counted = ("refusals", claim.model, "") if throttled else ("errors", claim.model, error.kind)
    given_up = decision.retry_in is None
    metrics.count({counted: 1, ("calls", claim.model, "failed"): int(given_up)})
    if decision.retry_in is None:
        persistently(claims.fail, claim, error.message, error.maybe_billed)
    else:
        seconds = max(decision.retry_in, at_least_seconds)
        persistently(
            claims.postpone,
            claim,
            seconds,
            error.message,
            decision.uses_attempt,
            error.maybe_billed,
        )
    if not throttled:
        context = {"analysis_id": claim.analysis_id, "call_id": claim.call_id, "model": claim.model}
        log.warning("call failed" if given_up else "call postponed", **context, error=error.message)
