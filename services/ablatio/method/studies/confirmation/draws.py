"""Lets the method be written as if it could call a model, while it stays a pure function.

The method runs from the top in every round. Where it asks for replies that the evidence holds,
it gets them; where it asks for others, the calls are noted and that line of inquiry stops.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, TypeVar

from ablatio.method.evidence import Call, Condition, Evidence, Reply
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.rendering import Renderer
from ablatio.method.studies.allowance import shortfall

Item = TypeVar("Item")
Result = TypeVar("Result")

Purpose = Literal["control", "look", "retest", "trace", "exact", "exact_retest", "exact_trace"]
"""Replies that suggested a change never test it, so each purpose has its own series of calls."""

_FIRST_NOTE = {"control": 100, "look": 300, "retest": 500, "trace": 700}


class Waiting(Exception):
    """The replies have been asked for and will be there in the next round."""


class Unsettled(Exception):
    """The replies can't be had. The message says what would help."""


class Variant(NamedTuple):
    """A system prompt, before any inert edit."""

    name: str
    without: tuple[str, ...] = ()
    text: str | None = None


class Planned(NamedTuple):
    model: str
    condition: Condition
    scenario: str
    repeat: int = 1


class Draw(NamedTuple):
    condition: str
    reply: Reply


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:10]


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`, but every item asks for its calls in the same round."""
    results, waiting = [], False
    for item in items:
        try:
            results.append(work(item))
        except Waiting:
            waiting = True
    if waiting:
        raise Waiting
    return results


class Sampler:
    def __init__(self, experiment: Experiment, evidence: Evidence, calls_left: int) -> None:
        self._experiment = experiment
        self._evidence = evidence
        self._calls_left = calls_left
        self._wanted: dict[Planned, None] = {}
        self._known = {
            model: {condition.name for condition in evidence.conditions(model)}
            for model in experiment.spec.models
        }
        self._stored: dict[tuple[str, str], dict[tuple[str, int], Reply]] = {}
        self.reserve = 0
        """Calls that may not be spent for now."""

    def calls(self) -> list[Call]:
        """One condition at a time, so that a provider's prompt cache stays warm."""
        renderer = Renderer(self._experiment)
        return [renderer.call(*c) for c in sorted(self._wanted, key=lambda c: c.condition.name)]

    def draw(
        self, model: str, variant: Variant, purpose: Purpose, counts: Mapping[str, int]
    ) -> list[Draw]:
        """The first so many scored replies for each scenario. Missing ones are replaced."""
        draws, needed = [], []
        for scenario, count in counts.items():
            number = missing = 0
            while number - missing < count:
                number += 1
                call = planned_call(model, variant, purpose, scenario, number)
                reply = self._output(call)
                if reply is None:
                    needed.append(call)
                elif not reply.missing:
                    draws.append(Draw(call.condition.name, reply))
                elif (missing := missing + 1) > count + 2:
                    raise too_many_missing(reply)
        if not needed:
            return draws
        wanted = self._wanted | dict.fromkeys(needed)
        if len(wanted) > max(self._calls_left - self.reserve, len(self._wanted)):
            more = max(shortfall(self._experiment), len(needed))
            raise Unsettled(
                f"The calls ran out first. About {more:,} more would settle it: "
                "run it again with a higher max_calls."
            )
        self._wanted = wanted
        raise Waiting

    def _output(self, call: Planned) -> Reply | None:
        key = model, name = call.model, call.condition.name
        if name not in self._known[model]:
            return None
        if key not in self._stored:
            replies = self._evidence.replies(model, name)
            self._stored[key] = {(reply.scenario, reply.repeat): reply for reply in replies}
        return self._stored[key].get((call.scenario, call.repeat))


def planned_call(
    model: str, variant: Variant, purpose: Purpose, scenario: str, number: int
) -> Planned:
    """A deterministic model repeats itself, so only an edit to the prompt makes a new draw."""
    if purpose.startswith("exact"):
        condition = Condition(f"{purpose}_{variant.name}", variant.without, variant.text)
        return Planned(model, condition, scenario, number)
    # Comments, since small models read a visible note back out.
    note = _FIRST_NOTE[purpose] + number
    prefix = f"<!-- file {note} -->\n\n" if number % 2 else ""
    suffix = "" if prefix else f"\n\n<!-- draft {note} -->"
    name = f"{purpose}_{number}_{variant.name}"
    return Planned(model, Condition(name, variant.without, variant.text, prefix, suffix), scenario)


def too_many_missing(reply: Reply) -> Unsettled:
    if reply.missing == "cut_off":
        cause, remedy = "were cut off", "with a higher max_tokens"
    else:
        cause, remedy = "failed", "once those calls succeed"
    return Unsettled(f"Too many calls for {reply.scenario} {cause}. Run it again {remedy}.")
