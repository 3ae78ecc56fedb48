"""The regression check: did an edit change behaviour beyond noise, and which segment did it?"""

from collections import defaultdict
from collections.abc import Sequence

from ablatio.method.evidence import Call, Evidence
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.rendering import Renderer
from ablatio.method.results import Change, Check
from ablatio.method.studies.allowance import NEW_DRAWS, OLD_DRAWS, edited_models
from ablatio.method.studies.check.edits import Edit, Revision
from ablatio.method.studies.confirmation.causes import trace
from ablatio.method.studies.confirmation.draws import (
    Draw,
    Purpose,
    Sampler,
    Unsettled,
    Variant,
    Waiting,
    digest,
    each,
    planned_call,
)
from ablatio.method.studies.confirmation.norms import Norm, Norms
from ablatio.method.studies.confirmation.symptoms import find_symptoms
from ablatio.method.studies.confirmation.trials import Bench, Proof

_NEW = Variant("new")


def first_calls(experiment: Experiment) -> list[Call]:
    models, renderer = edited_models(experiment), Renderer(experiment)
    if not models:
        # Nothing can have changed. An analysis has at least one call.
        spec = experiment.spec
        return [
            renderer.call(*planned_call(spec.models[0], _NEW, "exact", spec.scenarios[0].id, 1))
        ]
    return [
        renderer.call(*planned_call(model, variant, purpose, scenario, number))
        for variant, purpose, count in _first_series(experiment)
        for number in range(1, count + 1)
        for scenario in experiment.scenarios
        for model in models
    ]


def check(experiment: Experiment, evidence: Evidence, calls_left: int) -> list[Call] | Check:
    sampler = Sampler(experiment, evidence, calls_left)
    try:
        checks = each(lambda model: _check(experiment, sampler, model), edited_models(experiment))
    except Waiting:
        return sampler.calls()
    reason = next((check.reason for check in checks if check.reason), None)
    changes = [change for check in checks for change in check.changes]
    return Check(changes=changes, conclusive=reason is None, reason=reason)


def _old(experiment: Experiment) -> Variant:
    return Variant("old", text=experiment.spec.against)


def _first_series(experiment: Experiment) -> list[tuple[Variant, Purpose, int]]:
    return [
        (_old(experiment), "exact", 1),
        (_old(experiment), "control", OLD_DRAWS - 1),
        (_NEW, "exact", 1),
        (_NEW, "look", NEW_DRAWS - 1),
    ]


def _check(experiment: Experiment, sampler: Sampler, model: str) -> Check:
    def draw(series: tuple[Variant, Purpose, int]) -> list[Draw]:
        variant, purpose, count = series
        return sampler.draw(model, variant, purpose, dict.fromkeys(experiment.scenarios, count))

    changes: list[Change] = []
    try:
        old_exact, old_edited, new_exact, new_edited = each(draw, _first_series(experiment))
        controls = defaultdict(list)
        for control in old_exact + old_edited:
            controls[control.reply.scenario].append(control)
        norms = Norms((id, Norm(controls[id], (), experiment.rules)) for id in experiment.scenarios)
        bench = Bench(model, sampler, norms, _old(experiment))
        symptoms = find_symptoms(norms, new_exact + new_edited)
        _blame(experiment, bench, bench.test_each(symptoms, _NEW), changes)
    except Unsettled as unsettled:
        return Check(changes=changes, conclusive=False, reason=str(unsettled))
    return Check(changes=changes)


def _blame(
    experiment: Experiment, bench: Bench, proofs: Sequence[Proof], changes: list[Change]
) -> None:
    """Adds to `changes` as it goes, so that they outlast a budget that runs out."""
    revision = Revision(experiment.old_segments or [], experiment.segments, bench.model)

    def apply(made: Sequence[str]) -> Variant:
        text = revision.prompt(set(made))
        return Variant(f"partly_edited_{digest([text])}", text=text)

    def report(edit: Edit, proof: Proof) -> None:
        changes.append(
            Change(
                segment_text=edit.text,
                scenario=proof.lead.scenario,
                summary=proof.lead.summary,
                model=bench.model,
                edit=edit.kind,
            )
        )

    if proofs and not revision.edits:
        # Only the white space between the segments differs.
        report(Edit("reworded", experiment.spec.against or ""), proofs[0])
    suspects = list(revision.edits)
    for proof in proofs:
        while suspects and (not changes or bench.recurs(proof, apply(suspects))):
            if not (cause := trace(bench, proof, suspects, apply)):
                break
            for id in cause.edits:
                report(revision.edits[id], proof)
                suspects.remove(id)
