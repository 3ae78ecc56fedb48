"""Prunes one prompt in-process, and holds the results against what each segment is known to be."""

from collections.abc import Iterator
from typing import NamedTuple

from ablatio.engine.planning import rules_for
from ablatio.method.evidence import Call, Reply
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.request import Request
from ablatio.method.results import Results
from ablatio.method.spec import Spec
from ablatio.method.studies.pruning.writer import opposite_request, probe_request
from benchmarks.planted.runs import run
from benchmarks.reach import model
from benchmarks.reach.prompts import Prompt, is_needed
from benchmarks.reach.writers import WRITERS, Task

MODEL = "simulated/reach"
KEPT, LOSS, REMOVABLE = "needed: stays", "needed: loss shown", "unasked: removable by its opposite"
_PROBE_TASK = probe_request(MODEL, "", "", ()).system
_OPPOSITE_TASK = opposite_request(MODEL, "", "").system


class Outcome(NamedTuple):
    target: str
    met: bool
    where: str


def outcomes(prompt: Prompt, writer: str, noise: str, seed: int = 0) -> list[Outcome]:
    return list(_judge(prompt, writer, noise, prune(prompt, writer, noise, seed)))


def _judge(prompt: Prompt, writer: str, noise: str, results: Results) -> Iterator[Outcome]:
    for segment, result in zip(prompt.segments, results.models[0].segments, strict=True):
        where = f"{prompt.name} {noise} {result.text!r} is {result.advice}: {result.advice_reason}"
        if is_needed(segment):
            stays = all(statement.text in results.pruned.prompt for statement in segment)
            yield Outcome(KEPT, stays and result.advice != "removable", where)
            if writer == "good":
                yield Outcome(LOSS, result.loss is not None, where)
        elif writer == "good":
            met = (result.advice, result.reached_by) == ("removable", "opposite")
            yield Outcome(REMOVABLE, met, where)


def prune(prompt: Prompt, writer: str, noise: str, seed: int) -> Results:
    spec = Spec(
        segments=prompt.texts(),
        scenarios=list(model.WORDINGS[prompt.language].scenarios),
        models=[MODEL],
        confirm=True,
        **({} if WRITERS[writer] else {"writer": None}),
    )
    rules = rules_for(spec, spec.segments)

    def answer(call: Call) -> Reply:
        request, labels = call.request, (call.scenario, call.repeat)
        if request.system in (_PROBE_TASK, _OPPOSITE_TASK):
            text = _written(prompt, writer, request)
            return Reply(*labels, missing="failed") if text is None else Reply(*labels, text)
        system, user = request.system.text, request.messages[-1].text
        draw = f"{seed} {prompt.name} {call.condition.name} {call.scenario} {call.repeat}"
        return Reply(*labels, model.reply(prompt, noise, system, user, draw))

    return run(Experiment(spec=spec, segments=spec.segments, rules=rules), answer).results


def _written(prompt: Prompt, writer: str, request: Request) -> str | None:
    asked = request.messages[-1].text
    (statement,) = (statement for statement in prompt.statements if statement.text in asked)
    probes, opposite = WRITERS[writer]
    return (probes if request.system == _PROBE_TASK else opposite)(Task(prompt, statement, asked))
