"""The task that posts one notice to one webhook. Its failure never touches the analysis."""

from contextlib import suppress
from typing import Any

import structlog
from sqlalchemy import Row

from ablatio import notices
from ablatio.config import NotifyConfig, config, settings
from ablatio.engine import analyses
from ablatio.errors import NotFound
from ablatio.store import outbox, tables
from ablatio.store.database import DATABASE_DOWN
from ablatio_workers import leases, retry
from ablatio_workers.app import app

MOST_ATTEMPTS = 20

log = structlog.get_logger()


@app.task(name="ablatio.notify")
def notify(notice_id: int, ticket: int) -> None:
    with leases.holding(tables.notices, notice_id), suppress(NotFound):
        if notice := outbox.claim(notice_id, ticket):
            try:
                _post(notice, config().notify.get(notice.target))
            except notices.NoticeFailed as error:
                log.warning("notice failed", analysis_id=notice.analysis_id, error=str(error))
                if not error.permanent and notice.attempts + 1 < MOST_ATTEMPTS:
                    wait = retry.backoff(notice.attempts, error.retry_after)
                    return outbox.retry(notice_id, wait)
            outbox.discard(notice_id)


def post_remaining() -> None:
    """For a worker that stops, perhaps the last one, just after a run has ended."""
    with suppress(*DATABASE_DOWN):
        for notice_id, ticket in outbox.untried():
            notify(notice_id, ticket)


def _post(notice: Row[Any], target: NotifyConfig | None) -> None:
    if target is None:
        message = f"the workers' configuration has no [notify.{notice.target}]."
        raise notices.NoticeFailed(message, retry_after=None, permanent=True)
    bodies = _compose(notice, target) if notice.unsent is None else notice.unsent
    # What is left is recorded piece by piece, so that a retry repeats nothing.
    for index, body in enumerate(bodies):
        outbox.keep_unsent(notice.id, bodies[index:])
        notices.post(target, body)


def _compose(notice: Row[Any], target: NotifyConfig) -> list[dict[str, Any]]:
    then = {"status": notice.status, "reason": notice.reason}
    status = analyses.status(notice.analysis_id).model_copy(update=then)
    results = analyses.results(status.id) if notice.status == "done" else None
    base = settings().public_url
    link = base and f"{base.rstrip('/')}/analyses/{status.id}"
    return notices.compose(target.kind, status, results, link)
