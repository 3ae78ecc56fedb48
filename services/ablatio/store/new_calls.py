"""Writes a round of calls, with stored answers already filled in."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import cast

import psycopg
from sqlalchemy import Connection, func, insert, select, text, update

from ablatio.method.evidence import Call
from ablatio.store.lifecycle import ANSWERS_LOCK
from ablatio.store.tables import conditions, runs

# Keys travel as one string of 32-byte pieces, which is far quicker to send than an array.
_REUSABLE = text("""
    SELECT answer.request_key, answer.id, answer.finish_reason = 'length' AS cut_off
    FROM generate_series(1, length(:keys), 32) AS start,
    LATERAL (
        SELECT request_key, id, finish_reason FROM answers
        WHERE request_key = substr(:keys, start, 32)
        ORDER BY created_at DESC LIMIT 1
    ) AS answer
""")

_COPY = """
    COPY calls (analysis_id, number, run_id, condition_id, scenario, repeat, round, status,
                request_key, input_bytes, worst_usd, cache_prompt, warms_cache, answer_id,
                finished_at)
    FROM STDIN
"""


@dataclass(frozen=True, slots=True)
class StoredAnswer:
    id: int
    cut_off: bool


@dataclass(slots=True)
class NewCall:
    call: Call
    request_key: bytes | None
    input_bytes: int
    worst_usd: float
    reuses: StoredAnswer | None = None
    cache_prompt: bool = False
    warms_cache: bool = False

    @property
    def status(self) -> str:
        if self.reuses:
            return "done"
        return "blocked" if self.cache_prompt and not self.warms_cache else "pending"


def stored_answers(connection: Connection, keys: Collection[bytes]) -> dict[bytes, StoredAnswer]:
    """The newest answer to each request that has one."""
    connection.execute(select(func.pg_advisory_xact_lock_shared(ANSWERS_LOCK)))
    rows = connection.execute(_REUSABLE, {"keys": b"".join(keys)})
    return {row.request_key: StoredAnswer(row.id, row.cut_off) for row in rows}


def add(connection: Connection, analysis_id: str, round: int, new: Sequence[NewCall]) -> None:
    own_runs = connection.execute(
        select(*runs.c["id", "model", "total"])
        .where(runs.c.analysis_id == analysis_id)
        .order_by(runs.c.id)
    ).all()
    run_ids = {run.model: run.id for run in own_runs}
    condition_ids = _condition_ids(connection, analysis_id, new)
    now = str(connection.scalar(func.now()))
    driver = cast(psycopg.Connection, connection.connection.driver_connection)
    with driver.cursor() as cursor, cursor.copy(_COPY) as copy:
        for number, item in enumerate(new, sum(run.total for run in own_runs) + 1):
            model, condition, scenario, repeat = item.call[:4]
            place = (analysis_id, number, run_ids[model], condition_ids[condition.name])
            request = (item.request_key, item.input_bytes, item.worst_usd)
            caching = (item.cache_prompt, item.warms_cache)
            answer = (item.reuses.id, now) if item.reuses else (None, None)
            copy.write_row(
                (*place, scenario, repeat, round, item.status, *request, *caching, *answer)
            )
    total = Counter(item.call.model for item in new)
    cached = Counter(item.call.model for item in new if item.reuses)
    cut_off = Counter(item.call.model for item in new if item.reuses and item.reuses.cut_off)
    for model, run_id in run_ids.items():
        connection.execute(
            update(runs)
            .where(runs.c.id == run_id)
            .values(
                total=runs.c.total + total[model],
                done=runs.c.done + cached[model],
                cached=runs.c.cached + cached[model],
                cut_off=runs.c.cut_off + cut_off[model],
            )
        )


def _condition_ids(
    connection: Connection, analysis_id: str, new: Sequence[NewCall]
) -> dict[str, int]:
    """The id of each condition by its name, after adding those that are new."""
    known = select(*conditions.c["name", "id"]).where(conditions.c.analysis_id == analysis_id)
    names = set(connection.scalars(known))
    wanted = {item.call.condition.name: item.call.condition for item in new}
    if rows := [{"name": n, "definition": asdict(c)} for n, c in wanted.items() if n not in names]:
        connection.execute(insert(conditions).values(analysis_id=analysis_id), rows)
    return {row.name: row.id for row in connection.execute(known)}
