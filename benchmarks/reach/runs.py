"""Prunes one prompt in-process, and holds the results against what each segment is known to be."""

from collections.abc import Iterator
from typing import NamedTuple

from ablatio.engine.planning import rules_for
from ablatio.method.evidence import Call, EvidenceInMemory, Reply
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.request import Request
from ablatio.method.results import Results
from ablatio.method.spec import Spec
from ablatio.method.studies import study_of
from ablatio.method.studies.pruning.writer import opposite_request, probe_request
from ablatio.method.studies.study import Budget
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


def outcomes(prompt: Prompt, writer: str, noise: str, seed: int = 0) -> Iterator[Outcome]:
    results = prune(prompt, writer, noise, seed)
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
    study = study_of(Experiment(spec=spec, segments=spec.segments, rules=rules))

    def answer(call: Call) -> str | None:
        request = call.request
        if request.system in (_PROBE_TASK, _OPPOSITE_TASK):
            return _written(prompt, writer, request)
        draw = f"{seed} {prompt.name} {call.condition.name} {call.scenario} {call.repeat}"
        return model.reply(prompt, noise, request.system.text, request.messages[-1].text, draw)

    evidence, calls_left = EvidenceInMemory(), study.allowance().most
    step = list(study.first_calls())
    while isinstance(step, list):
        for call in step:
            text = answer(call)
            missing = "failed" if text is None else None
            evidence.add(call, Reply(call.scenario, call.repeat, text or "", missing=missing))
        calls_left -= len(step)
        step = study.step(evidence, Budget(calls_left))
    return step


def _written(prompt: Prompt, writer: str, request: Request) -> str | None:
    asked = request.messages[-1].text
    (statement,) = (statement for statement in prompt.statements if statement.text in asked)
    probes, opposite = WRITERS[writer]
    return (probes if request.system == _PROBE_TASK else opposite)(Task(prompt, statement, asked))
