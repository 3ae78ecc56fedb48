"""The reducer task. The sums are CPU work, so a child process does them: see `reducer`."""

import threading

import structlog

from ablatio.errors import Unavailable
from ablatio.store import reductions, tables
from ablatio.subprocesses import Subprocess
from ablatio_workers import leases
from ablatio_workers.app import app
from ablatio_workers.stopping import stop
from ablatio_workers.writing import persistently

MOST_ATTEMPTS = 5
MOST_AT_ONCE = 3

log = structlog.get_logger()
_idle: list[Subprocess] = []
_at_once = threading.Semaphore(MOST_AT_ONCE)


def start_reducer() -> None:
    """Keep one ready, as it takes a second to start."""
    _idle.append(Subprocess("ablatio_workers.reducer"))


@app.task(name="ablatio.reduce")
def reduce(analysis_id: str, ticket: int) -> None:
    with leases.holding(tables.analyses, analysis_id):
        claim = persistently(reductions.claim, analysis_id, ticket)
        if claim is None:
            return None
        if claim.attempts > MOST_ATTEMPTS:
            reason = "The reducer keeps dying, perhaps for lack of memory. Resume to try again."
            return stop(analysis_id, "failed", reason, claim.ticket)
        try:
            with _at_once:
                _reduce_in_child([analysis_id, claim.ticket, claim.rescoring])
        except Unavailable as error:
            log.warning("reducer died", analysis_id=analysis_id, error=str(error))
        persistently(reductions.put_back, analysis_id, claim.ticket)  # No effect if it committed.


def _reduce_in_child(question: list[object]) -> None:
    if not _idle:
        start_reducer()
    child = _idle.pop()
    child.ask(question)
    if _idle:
        child.stop()
    else:
        _idle.append(child)
