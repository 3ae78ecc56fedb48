"""What an analysis will take, before any call: what to expect, and what can't be exceeded."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ablatio.documents import Estimate
from ablatio.method.evidence import FULL, Condition
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.tokens import estimate_tokens
from ablatio.method.studies import study_of
from ablatio.method.studies.allowance import edited_models
from ablatio.providers import prices, prompt_cache
from ablatio.providers.types import Usage

USUAL_OUTPUT_TOKENS = 250
USUAL_TURN_TOKENS = 4
USUAL_TOOL_PREAMBLE_TOKENS = 300
EDIT_BYTES = 200
"""Room for the inert edit that makes a control of a prompt."""


class Size(NamedTuple):
    tokens: float
    bytes: int


class Line(NamedTuple):
    """Some calls that are alike. The figures are for one of them."""

    calls: float
    input_tokens: float
    output_tokens: float
    cost_usd: float | None


def estimate(experiment: Experiment) -> tuple[Estimate, Estimate]:
    """Expected, and at most. Neither counts on stored answers being reused."""
    spec, calls, shape = experiment.spec, study_of(experiment).allowance(), _Shape.of(experiment)
    models = spec.models if spec.against is None else edited_models(experiment) or spec.models
    uses = len(spec.scenarios) * spec.repeats
    expected: list[Line] = []
    most: list[Line] = []
    if spec.against is None:
        for model in models:
            for prompt in _design_prompts(experiment, model):
                expected.append(shape.usual(model, prompt, calls=uses, uses=uses))
                most.append(shape.worst(model, prompt, uses, shape.mean_scenario_bytes))
    designed = calls.first if spec.against is None else 0

    # Which prompts the other calls will have depends on the answers. None is longer than this.
    old = _size(spec.against or "")
    dearest: list[Line] = []
    for model in models:
        full = _size(experiment.system_prompt(model, Condition(FULL)))
        share = (calls.expected - designed) / len(models)
        expected.append(shape.usual(model, full, calls=share, uses=len(spec.scenarios)))
        longest = Size(0, full.bytes + old.bytes + EDIT_BYTES)
        dearest.append(
            shape.worst(model, longest, calls.most - designed, shape.most_scenario_bytes)
        )
    most.append(_envelope(dearest))
    return _total(calls.expected, expected), _total(calls.most, most)


@dataclass(frozen=True)
class _Shape:
    """All of a request but its system prompt."""

    tools: Size
    mean_scenario_tokens: float
    mean_scenario_bytes: int
    most_scenario_bytes: int
    most_turns: int
    max_tokens: int
    batch: bool

    @classmethod
    def of(cls, experiment: Experiment) -> "_Shape":
        spec = experiment.spec
        talks = [experiment.messages(scenario.id) for scenario in spec.scenarios]
        sizes = [_size("".join(turn.content for turn in talk)) for talk in talks]
        framing = USUAL_TURN_TOKENS * sum(map(len, talks))
        return cls(
            tools=_size("".join(json.dumps(tool.model_dump()) for tool in spec.tools)),
            mean_scenario_tokens=(sum(size.tokens for size in sizes) + framing) / len(sizes),
            mean_scenario_bytes=math.ceil(sum(size.bytes for size in sizes) / len(sizes)),
            most_scenario_bytes=max(size.bytes for size in sizes),
            most_turns=max(map(len, talks)),
            max_tokens=spec.max_tokens,
            batch=spec.batch,
        )

    def usual(self, model: str, prompt: Size, calls: float, uses: int) -> Line:
        """The first of a prompt's `uses` writes it to the provider's cache, and the rest read."""
        tools = self.tools.tokens + USUAL_TOOL_PREAMBLE_TOKENS if self.tools.bytes else 0
        prefix = round(prompt.tokens + tools)
        cached = not self.batch and prompt_cache.worth_marking(model, prefix, uses)
        written = round(prefix / uses) if cached else 0
        usage = Usage(
            input_tokens=prefix + round(self.mean_scenario_tokens),
            cached_input_tokens=prefix - written if cached else 0,
            cache_write_tokens=written,
            output_tokens=min(USUAL_OUTPUT_TOKENS, self.max_tokens),
        )
        cost = prices.cost(model, usage, self.batch)
        return Line(calls, usage.input_tokens, usage.output_tokens, cost)

    def worst(self, model: str, prompt: Size, calls: int, scenario_bytes: int) -> Line:
        def bound(scenario: int) -> Usage:
            size = prompt.bytes + self.tools.bytes + scenario
            tools = bool(self.tools.bytes)
            return prices.worst_usage(model, size, self.max_tokens, self.most_turns, tools)

        usage = bound(scenario_bytes)
        rates = prices.dearest_rates(model, bound(self.most_scenario_bytes).input_tokens)
        cost = None if rates is None else prices.charge(rates, usage, self.batch)
        return Line(calls, usage.input_tokens, usage.output_tokens, cost)


def _design_prompts(experiment: Experiment, model: str) -> Iterator[Size]:
    """By subtraction, since a thousand variants of a long prompt are slow to put together."""
    full = _size(experiment.system_prompt(model, Condition(FULL)))
    sizes = {segment.id: _size(segment.text_for(model)) for segment in experiment.factors}
    for condition in study_of(experiment).conditions():
        gone = [sizes[id] for id in condition.without]
        tokens = max(full.tokens - sum(size.tokens for size in gone), 0)
        yield Size(tokens, full.bytes - sum(size.bytes for size in gone))


def _size(text: str) -> Size:
    return Size(estimate_tokens(text), len(text.encode(errors="surrogatepass")))


def _envelope(lines: list[Line]) -> Line:
    """As if every call went to the model that is worst in each respect."""
    costs = [line.cost_usd for line in lines if line.cost_usd is not None]
    return Line(
        calls=lines[0].calls,
        input_tokens=max(line.input_tokens for line in lines),
        output_tokens=max(line.output_tokens for line in lines),
        cost_usd=max(costs) if len(costs) == len(lines) else None,
    )


def _total(calls: int, lines: list[Line]) -> Estimate:
    costs = [line.calls * line.cost_usd for line in lines if line.cost_usd is not None]
    return Estimate(
        calls=calls,
        input_tokens=round(sum(line.calls * line.input_tokens for line in lines)),
        output_tokens=round(sum(line.calls * line.output_tokens for line in lines)),
        cost_usd=round(sum(costs), 9) if len(costs) == len(lines) else None,
    )
