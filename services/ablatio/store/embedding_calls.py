"""The calls that fetch embeddings. They have negative numbers, which keeps them out of listings."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection, delete, select, update

from ablatio.store import spending
from ablatio.store.database import execute
from ablatio.store.tables import answers, calls, runs


def done(analysis_id: str) -> dict[int, int]:
    """The id of each stored response, by the number of the part that holds its request."""
    query = select(*calls.c["prefix_part", "answer_id"]).where(_own(analysis_id))
    return {row[0]: row[1] for row in execute(query.where(calls.c.status == "done"))}


def raw_response(answer_id: int) -> bytes:
    return b"".join(row.raw for row in execute(select(answers.c.raw).filter_by(id=answer_id)))


def error(analysis_id: str) -> str | None:
    """Of one that failed."""
    query = select(calls.c.error).where(_own(analysis_id), calls.c.status == "failed")
    return next((row.error for row in execute(query.limit(1))), None)


def drop_unfinished(connection: Connection, analysis_id: str) -> None:
    """For a rescoring, which may need other embeddings or none."""
    dropped = connection.execute(
        delete(calls)
        .where(_own(analysis_id), calls.c.status != "done")
        .returning(*calls.c["run_id", "status", "worst_usd"])
    ).all()
    for run_id, count in Counter(call.run_id for call in dropped).items():
        totals = {"total": runs.c.total - count, "failed": 0, "failure_streak": 0}
        connection.execute(update(runs).filter_by(id=run_id).values(**totals, troubled_since=None))
    for call in dropped:
        if call.status == "running":
            spending.write_off(connection, call.run_id, call.worst_usd)


def _own(analysis_id: str) -> Any:
    return (calls.c.analysis_id == analysis_id) & (calls.c.number < 0)
