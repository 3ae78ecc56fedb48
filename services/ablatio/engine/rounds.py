"""Turns the calls that the method asks for into rows: keyed, priced and, if possible, answered."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection

from ablatio.method.evidence import Call, Condition
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.tokens import estimate_tokens
from ablatio.providers import endpoints, prices, prompt_cache
from ablatio.store import new_calls
from ablatio.store.new_calls import NewCall


class _Part(NamedTuple):
    """A part of a request that many calls share."""

    digest: bytes
    size: int
    tokens: int = 0


def add_round(
    connection: Connection,
    analysis_id: str,
    experiment: Experiment,
    round: int,
    calls: Iterable[Call],
) -> None:
    """Round 0 is the design's own. Later rounds test its findings, so they reuse nothing."""
    spec = experiment.spec
    tools = json.dumps([tool.model_dump() for tool in spec.tools])
    turns = max(len(scenario.conversation) for scenario in spec.scenarios)

    @cache
    def prompt(model: str, condition: Condition) -> _Part:
        system = experiment.system_prompt(model, condition)
        setting = (endpoints.endpoint(model), model.partition("/")[2], spec.max_tokens)
        temperature = None if spec.temperature is None else float(spec.temperature)
        digest = _digest([*setting, temperature, tools, system])
        return _Part(digest, len(system.encode()) + len(tools), estimate_tokens(system))

    @cache
    def conversation(scenario: str) -> _Part:
        messages = [(m.role, m.content) for m in experiment.messages(scenario)]
        size = sum(len(content.encode()) for _, content in messages)
        return _Part(_digest(messages), size)

    @cache
    def worst_usd(model: str, size: int) -> float:
        cost = prices.worst_cost(model, size, spec.max_tokens, spec.batch, turns, bool(spec.tools))
        return cost or 0.0

    rows = []
    for call in calls:
        head, tail = prompt(call.model, call.condition), conversation(call.scenario)
        key = hashlib.sha256(b"%b%b%d" % (head.digest, tail.digest, call.repeat)).digest()
        size = head.size + tail.size
        # Sizes are rounded up, so that there are few to price.
        rows.append(NewCall(call, None if round else key, size, worst_usd(call.model, size | 63)))

    if spec.cache and round == 0:
        stored = new_calls.stored_answers(connection, [row.request_key or b"" for row in rows])
        for row in rows:
            row.reuses = stored.get(row.request_key or b"")
    if not spec.batch:
        for (model, condition), (first, *rest) in _unanswered_by_prompt(rows).items():
            if prompt_cache.worth_marking(model, prompt(model, condition).tokens, len(rest) + 1):
                first.warms_cache = True
                for row in (first, *rest):
                    row.cache_prompt = True
    new_calls.add(connection, analysis_id, round, rows)


def _unanswered_by_prompt(rows: list[NewCall]) -> dict[tuple[str, Condition], list[NewCall]]:
    groups = defaultdict(list)
    for row in rows:
        if not row.reuses:
            groups[row.call.model, row.call.condition].append(row)
    return groups


def _digest(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value).encode()).digest()
