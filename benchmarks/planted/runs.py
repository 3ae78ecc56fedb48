"""Runs the method's rounds in-process, as the service would, against the simulated model."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ablatio.method.evidence import Call, Evidence, EvidenceInMemory, Reply
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.assembly import BLANK_LINE
from ablatio.method.prompt.request import ToolCall
from ablatio.method.spec import Segment, Spec
from ablatio.method.studies import study_of
from ablatio.method.studies.study import Budget
from benchmarks.planted.model import reply

Answer = Callable[[Call], Reply]
Step = Callable[[Experiment, Evidence, int], Any]
"""Gives a list of further calls, or the outcome."""


class Run(NamedTuple):
    outcome: Any
    evidence: Evidence
    rounds: list[list[Call]]

    @property
    def calls(self) -> int:
        return sum(map(len, self.rounds))


def experiment_for(case: dict, noise: str = "noisy", **changes: Any) -> Experiment:
    """The part of a model's name after its last dot is its noise."""
    fields = {
        "segments": [{"id": s["id"], "text": s["text"]} for s in case["segments"]],
        "models": [f"planted/case.{noise}"],
        "confirm": True,
        **{key: case[key] for key in ("scenarios", "rules", "tools") if key in case},
    }
    spec = Spec(**fields | changes)
    return Experiment(spec=spec, segments=spec.segments, rules=spec.rules)


def edit_of(case: dict, new: Sequence[str], old: Sequence[str], **changes: Any) -> Experiment:
    """A regression check between two lists of segment texts."""
    against = BLANK_LINE.join(old)
    experiment = experiment_for(case, segments=list(new), against=against, confirm=False, **changes)
    old_segments = [Segment(id=f"S{number}", text=text) for number, text in enumerate(old, 1)]
    return experiment.model_copy(update={"old_segments": old_segments})


def simulated(case: dict, experiment: Experiment, seed: object = 0) -> Answer:
    def answer(call: Call) -> Reply:
        model, condition, scenario, repeat = call[:4]
        text, tool_calls = reply(
            case,
            noise=model.rpartition(".")[2],
            system=experiment.system_prompt(model, condition),
            user=experiment.messages(scenario)[-1].content,
            seed=f"{seed} {model} {condition.name} {scenario} {repeat}",
        )
        return Reply(scenario, repeat, text, tuple(ToolCall(*given) for given in tool_calls))

    return answer


def prune(experiment: Experiment, evidence: Evidence, calls_left: int) -> Any:
    """The `Step` of an analysis with confirmation."""
    return study_of(experiment).step(evidence, Budget(calls_left))


def run(experiment: Experiment, step: Step, answer: Answer) -> Run:
    outcome = list(study_of(experiment).first_calls())
    evidence, rounds, calls_left = EvidenceInMemory(), [], study_of(experiment).allowance().most
    while isinstance(outcome, list):
        for call in outcome:
            evidence.add(call, answer(call))
        rounds.append(outcome)
        calls_left -= len(outcome)
        outcome = step(experiment, evidence, calls_left)
    return Run(outcome, evidence, rounds)
