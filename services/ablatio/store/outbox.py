"""Notices that wait to be posted. `lifecycle.move` adds them."""

from typing import Any

from sqlalchemy import Row, delete, func, select, update

from ablatio.store.database import execute
from ablatio.store.fleet import from_now
from ablatio.store.tables import notices


def claim(notice_id: int, ticket: int) -> Row[Any] | None:
    held = (notices.c.id == notice_id) & (notices.c.ticket == ticket)
    rows = execute(update(notices).where(held).values(ticket=ticket + 1).returning(notices))
    return next(iter(rows), None)


def untried() -> list[Row[int, int]]:
    """The ids and tickets of the notices that no worker has begun."""
    fresh = notices.c.unsent.is_(None) | (notices.c.due_at <= func.now())
    return execute(select(*notices.c["id", "ticket"]).where(fresh).order_by(notices.c.id))


def keep_unsent(notice_id: int, bodies: list[dict[str, Any]]) -> None:
    execute(update(notices).where(notices.c.id == notice_id).values(unsent=bodies))


def retry(notice_id: int, seconds: float) -> None:
    later = {"due_at": from_now(seconds), "attempts": notices.c.attempts + 1}
    execute(update(notices).where(notices.c.id == notice_id).values(later))


def discard(notice_id: int) -> None:
    execute(delete(notices).where(notices.c.id == notice_id))
