"""A worker takes calls, and reports those that brought no answer of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from ablatio.config import settings
from ablatio.store.database import engine, execute
from ablatio.store.fleet import from_now
from ablatio.store.tables import analyses, answers, calls, runs, spending

REST_SECONDS = 0.5
"""Between two trial calls to a provider that keeps failing."""

# A claim that a crash undoes does no harm, as its answer is accepted all the same; so it doesn't
# wait for the disk. The calls of an analysis that has stopped go back to pending.
_CLAIM = text("""
    UPDATE calls
    SET status = CASE WHEN analyses.status IN ('queued', 'running') THEN 'running'
                      ELSE 'pending' END,
        due_at = now() + make_interval(secs => :lease)
    FROM analyses, runs, set_config('synchronous_commit', 'off', true)
    WHERE calls.id = ANY(CAST(:ids AS bigint[])) AND calls.status = 'queued'
      AND calls.ticket = (CAST(:tickets AS bigint[]))[
          array_position(CAST(:ids AS bigint[]), calls.id)]
      AND analyses.id = calls.analysis_id AND runs.id = calls.run_id
    RETURNING calls.status, calls.id, calls.ticket, CAST(calls.analysis_id AS text), calls.run_id,
        runs.model, calls.condition_id, calls.scenario, calls.attempts, calls.cache_prompt,
        runs.dialect,
        (SELECT answers.id FROM answers
         WHERE analyses.cache AND answers.request_key = calls.request_key
           AND answers.analysis_id <> calls.analysis_id
         ORDER BY answers.created_at DESC LIMIT 1) AS reusable_answer
""")


@dataclass(frozen=True, slots=True)
class ClaimedCall:
    call_id: int
    ticket: int
    analysis_id: str
    run_id: int
    model: str
    condition_id: int
    scenario: str
    attempts: int
    cache_prompt: bool
    dialect: dict[str, bool] | None
    reusable_answer: int | None
    """One that another analysis has paid for since this call was submitted."""


@dataclass(frozen=True)
class RunHealth:
    answers: int
    seconds_troubled: float
    """Since the first failure or refusal that no answer has followed."""
    failing_calls: int
    """The calls that began to fail after the last answer, and what they span."""
    failing_conditions: int
    failing_scenarios: int


def claim(tickets: Sequence[tuple[int, int]]) -> list[ClaimedCall | None]:
    """For each call id and ticket, the call if it is still there for the taking."""
    newest = dict(sorted(tickets))
    rows = execute(
        _CLAIM, ids=list(newest), tickets=list(newest.values()), lease=settings().lease_seconds
    )
    won = {(row.id, row.ticket): ClaimedCall(*row[1:]) for row in rows if row.status == "running"}
    return [won.pop(ticket, None) for ticket in tickets]


def put_back(call_id: int, ticket: int) -> None:
    """Return a call that was never sent."""
    held = (calls.c.id == call_id) & (calls.c.ticket == ticket)
    unsent = calls.c.status.in_(["queued", "running"])
    execute(update(calls).where(held, unsent).values(status="pending"))


def postpone(
    claim: ClaimedCall, seconds: float, error: str, counts: bool, maybe_billed: bool
) -> None:
    """Have the call tried again. `counts` is whether this try used up an attempt."""
    with engine().begin() as connection:
        values = {"status": "waiting", "due_at": from_now(seconds), "error": error}
        if call := _settle(connection, claim, values | (_failed_attempt() if counts else {})):
            _note_trouble(connection, call, counts, maybe_billed, rest_until=from_now(REST_SECONDS))


def fail(claim: ClaimedCall, error: str, maybe_billed: bool) -> None:
    with engine().begin() as connection:
        values = {"status": "failed", "finished_at": func.now(), "error": error}
        if call := _settle(connection, claim, values | _failed_attempt()):
            _unblock(connection, call)
            _note_trouble(connection, call, True, maybe_billed, failed=runs.c.failed + 1)


def reuse(claim: ClaimedCall) -> bool:
    """Finish the call with its reusable answer, unless that has been deleted meanwhile."""
    with engine().begin() as connection:
        finish_reason = connection.scalar(
            select(answers.c.finish_reason)
            .where(answers.c.id == claim.reusable_answer)
            .with_for_update(read=True, key_share=True)
        )
        if finish_reason is None:
            return False
        values = {"answer_id": claim.reusable_answer, "finished_at": func.now(), "error": None}
        if call := _settle(connection, claim, values | {"status": "done"}):
            _unblock(connection, call)
            connection.execute(
                update(runs)
                .where(runs.c.id == claim.run_id)
                .values(done=runs.c.done + 1, cached=runs.c.cached + 1)
                .values(cut_off=runs.c.cut_off + int(finish_reason == "length"))
            )
        return True


def learn_dialect(run_id: int, dialect: dict[str, bool]) -> None:
    execute(update(runs).where(runs.c.id == run_id).values(dialect=dialect))


def health(claim: ClaimedCall) -> RunHealth:
    troubled = func.coalesce(func.extract("epoch", func.now() - runs.c.troubled_since), 0)
    query = select(runs.c.done, troubled, runs.c.failure_streak, runs.c.answered_at)
    for done, seconds, streak, answered_at in execute(query.where(runs.c.id == claim.run_id)):
        if not streak:
            return RunHealth(done, float(seconds), 0, 0, 0)
        spread = (func.count(c.distinct()) for c in calls.c["id", "condition_id", "scenario"])
        failing = select(*spread).where(
            calls.c.analysis_id == claim.analysis_id,
            calls.c.run_id == claim.run_id,
            calls.c.first_failed_at > answered_at
            if answered_at
            else calls.c.first_failed_at.is_not(None),
        )
        return RunHealth(done, float(seconds), *execute(failing)[0])
    return RunHealth(0, 0, 0, 0, 0)


def write_off(connection: Connection, run_id: int, usd: float) -> None:
    """Count against the budgets what a call without an answer may have cost."""
    key_id = connection.scalar(
        update(runs)
        .where(runs.c.id == run_id, analyses.c.id == runs.c.analysis_id)
        .values(unconfirmed_usd=runs.c.unconfirmed_usd + usd)
        .returning(analyses.c.key_id)
    )
    month = func.date_trunc("month", func.now())
    connection.execute(
        insert(spending)
        .values(key_id=key_id, month=month, unconfirmed_usd=usd)
        .on_conflict_do_update(
            index_elements=["key_id", "month"],
            set_={"unconfirmed_usd": spending.c.unconfirmed_usd + usd},
        )
    )


def _failed_attempt() -> dict[str, Any]:
    first = func.coalesce(calls.c.first_failed_at, func.now())
    return {"attempts": calls.c.attempts + 1, "first_failed_at": first}


def _settle(connection: Connection, claim: ClaimedCall, values: dict[str, Any]) -> Row[Any] | None:
    """Change the call, unless it has passed to another worker."""
    return connection.execute(
        update(calls)
        .where(calls.c.id == claim.call_id, calls.c.ticket == claim.ticket)
        .where(calls.c.status.in_(["queued", "running", "batched"]))
        .values(values)
        .returning(*calls.c["run_id", "condition_id", "warms_cache", "worst_usd"])
    ).first()


def _unblock(connection: Connection, call: Row[Any]) -> None:
    if call.warms_cache:
        siblings = (calls.c.condition_id == call.condition_id) & (calls.c.run_id == call.run_id)
        blocked = calls.c.status == "blocked"
        connection.execute(update(calls).where(siblings, blocked).values(status="pending"))


def _note_trouble(
    connection: Connection, call: Row[Any], counts: bool, maybe_billed: bool, **values: Any
) -> None:
    connection.execute(
        update(runs)
        .where(runs.c.id == call.run_id)
        .values(failure_streak=runs.c.failure_streak + int(counts), **values)
        .values(troubled_since=func.coalesce(runs.c.troubled_since, func.now()))
    )
    if maybe_billed and call.worst_usd:
        write_off(connection, call.run_id, call.worst_usd)
