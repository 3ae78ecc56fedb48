"""Reads calls and their answers: as records for users, and as evidence for the method."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Row, bindparam, exists, false, select

from ablatio.documents import CallRecord, Spending
from ablatio.method.evidence import Condition, Reply
from ablatio.method.prompt.request import ToolCall
from ablatio.method.text import well_formed
from ablatio.store.database import execute
from ablatio.store.tables import TOKEN_COUNTS, answers, calls, runs
from ablatio.store.tables import conditions as conditions_table

_PUBLIC_STATUS = {"running": "running", "batched": "running", "done": "done", "failed": "failed"}
_PAGE = 500

_OUTPUTS = (
    select(*calls.c["scenario", "repeat"])
    .add_columns(*answers.c["text", "tool_calls", "finish_reason", "model_version"])
    .outerjoin_from(calls, answers)
    .where(calls.c.condition_id == bindparam("condition"), calls.c.run_id == bindparam("run"))
    .order_by(calls.c.number)
)


def conditions(analysis_id: str) -> dict[int, Condition]:
    query = select(conditions_table).where(conditions_table.c.analysis_id == analysis_id)
    return {row.id: _condition(row) for row in execute(query.order_by(conditions_table.c.id))}


def condition(condition_id: int) -> Condition | None:
    query = select(conditions_table).where(conditions_table.c.id == condition_id)
    return next(map(_condition, execute(query)), None)


def call_records(
    analysis_id: str,
    *,
    model: str | None = None,
    condition: str | None = None,
    scenario: str | None = None,
    after: int = 0,
    limit: int = 100,
    raw: bool = False,
) -> list[CallRecord]:
    own = ("number", "scenario", "repeat", "round", "status", "error", "finished_at")
    answered = (c for c in answers.c if c.name not in ("id", "request_key", "raw", "analysis_id"))
    query = (
        select(*calls.c[own], runs.c.model, conditions_table.c.name.label("condition"), *answered)
        .add_columns((calls.c.answer_id != calls.c.id).label("cached"))
        .select_from(calls.outerjoin(answers))
        .join(runs, runs.c.id == calls.c.run_id)
        .join(conditions_table, conditions_table.c.id == calls.c.condition_id)
        .where(calls.c.analysis_id == analysis_id, calls.c.number > after)
        .where(conditions_table.c.analysis_id == analysis_id)
        .order_by(calls.c.number)
        .limit(limit)
    )
    if raw:
        query = query.add_columns(answers.c.raw)
    filters = {runs.c.model: model, conditions_table.c.name: condition, calls.c.scenario: scenario}
    for column, value in filters.items():
        if value is not None:
            query = query.where(false() if "\0" in value else column == value)
    if model is condition is scenario is None:
        # Numbers have no gaps; the bound keeps a page cheap whatever plan Postgres picks.
        query = query.where(calls.c.number <= after + limit)
    return [_record(row) for row in execute(query)]


def all_call_records(analysis_id: str) -> Iterator[CallRecord]:
    """A page at a time, so that neither memory nor a connection is held by a slow reader."""
    after = 0
    while page := call_records(analysis_id, after=after, limit=_PAGE):
        yield from page
        after = page[-1].id


def models_without_temperature(analysis_id: str) -> list[str]:
    dropped = exists().where(
        calls.c.analysis_id == analysis_id,
        calls.c.run_id == runs.c.id,
        calls.c.answer_id == answers.c.id,
        answers.c.temperature.is_(None),
    )
    query = select(runs.c.model).where(runs.c.analysis_id == analysis_id, dropped)
    return [row.model for row in execute(query.order_by(runs.c.id))]


def dialects(analysis_id: str) -> dict[str, dict[str, bool]]:
    query = select(*runs.c["model", "dialect"]).where(runs.c.analysis_id == analysis_id)
    return {row.model: row.dialect or {} for row in execute(query.order_by(runs.c.id))}


def last_error(analysis_id: str) -> str | None:
    failed = (calls.c.analysis_id == analysis_id) & (calls.c.status == "failed")
    query = select(calls.c.error).where(failed).order_by(calls.c.finished_at.desc()).limit(1)
    return next((row.error for row in execute(query)), None)


class StoredEvidence:
    """The `Evidence` of an analysis that has no open call."""

    def __init__(self, analysis_id: str) -> None:
        own_runs = execute(select(*runs.c["model", "id"]).where(runs.c.analysis_id == analysis_id))
        self._run_ids = {row.model: row.id for row in own_runs}
        self._conditions = conditions(analysis_id)
        self._condition_ids = {c.name: id for id, c in self._conditions.items()}
        pairs = select(*calls.c["run_id", "condition_id"]).where(calls.c.analysis_id == analysis_id)
        self._called = {tuple(row) for row in execute(pairs.distinct())}

    def conditions(self, model: str) -> Sequence[Condition]:
        run_id = self._run_ids[model]
        return [c for id, c in self._conditions.items() if (run_id, id) in self._called]

    def replies(self, model: str, condition: str) -> Sequence[Reply]:
        run_id, condition_id = self._run_ids[model], self._condition_ids.get(condition)
        if (run_id, condition_id) not in self._called:
            return []
        return [_output(*row) for row in execute(_OUTPUTS, run=run_id, condition=condition_id)]


def _condition(row: Row[Any]) -> Condition:
    replaced = tuple(map(tuple, row.definition.get("replaced", ())))
    without = tuple(row.definition["without"])
    return Condition(**row.definition | {"without": without, "replaced": replaced})


def _output(
    scenario: str,
    repeat: int,
    text: str | None,
    tool_calls: str,
    finish_reason: str,
    model_version: str | None,
) -> Reply:
    if text is None:
        return Reply(scenario, repeat, missing="failed")
    tools = json.loads(tool_calls) if tool_calls != "[]" else ()
    return Reply(
        scenario,
        repeat,
        well_formed(text),
        tuple(ToolCall(well_formed(t["name"]), well_formed(t["arguments"])) for t in tools),
        "cut_off" if finish_reason == "length" else None,
        model_version and well_formed(model_version),
    )


def _record(row: Row[Any]) -> CallRecord:
    values = row._asdict()
    values |= {"id": row.number, "status": _PUBLIC_STATUS.get(row.status, "pending")}
    if row.text is None:
        return CallRecord(**{name: value for name, value in values.items() if value is not None})
    # A reused answer was paid for by another call.
    usage = dict.fromkeys((*TOKEN_COUNTS, "cost_usd"), 0) if row.cached else values
    age = (row.finished_at - row.created_at).total_seconds() if row.cached else None
    raw = values["raw"].decode("utf-8", "replace") if "raw" in values else None
    return CallRecord(
        **values | {"tool_calls": json.loads(row.tool_calls), "raw": raw},
        output=row.text,
        hit_token_cap=row.finish_reason == "length",
        usage=Spending(**usage),
        cache_age_seconds=age,
        answered_at=row.created_at,
    )
