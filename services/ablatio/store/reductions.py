"""A worker takes the reduction of an analysis, and gives it back if it breaks."""

from typing import Any

from sqlalchemy import Row, func, update

from ablatio.store.database import execute
from ablatio.store.tables import analyses


def claim(analysis_id: str, ticket: int) -> Row[Any] | None:
    """Gives the ticket under which to commit, the attempt's number and whether it rescores."""
    rows = execute(
        _reducing(analysis_id, ticket)
        .values(ticket=ticket + 1, attempts=analyses.c.attempts + 1)
        .returning(*analyses.c["ticket", "attempts", "rescoring"])
    )
    return next(iter(rows), None)


def put_back(analysis_id: str, ticket: int) -> None:
    execute(_reducing(analysis_id, ticket).values(due_at=func.now()))


def _reducing(analysis_id: str, ticket: int) -> Any:
    return update(analyses).where(
        analyses.c.id == analysis_id, analyses.c.ticket == ticket, analyses.c.status == "reducing"
    )
