"""Confirmation: from the outputs so far to the next calls, or to an advice for each segment."""

from collections.abc import Sequence
from functools import partial

from ablatio.method.evidence import Call, Evidence
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.assembly import assemble
from ablatio.method.prompt.tokens import estimate_tokens
from ablatio.method.results import Pruned
from ablatio.method.studies.allowance import CONTROLS, allowance, verification_draws
from ablatio.method.studies.confirmation.draws import Sampler, Unsettled, Waiting, each
from ablatio.method.studies.confirmation.findings import Confirmation, Finding, inconclusive
from ablatio.method.studies.confirmation.inquiry import Inquiry
from ablatio.method.studies.confirmation.screening import with_leads

__all__ = ["Confirmation", "Finding", "confirm"]

_FEWEST_SCENARIOS = 3
_ATTEMPTS = 5
"""At a prompt that passes, with more put back each time."""


def confirm(
    experiment: Experiment, evidence: Evidence, calls_left: int
) -> list[Call] | Confirmation:
    sampler = Sampler(experiment, evidence, calls_left)
    models = experiment.spec.models
    try:
        outcomes = each(lambda model: _inquire(experiment, evidence, sampler, model), models)
        pruned = _prune(experiment, outcomes)
    except Waiting:
        return sampler.calls()
    findings = {}
    for model, outcome in zip(models, outcomes, strict=True):
        found = _findings(experiment, outcome)
        findings[model] = {
            id: with_leads(experiment, evidence, model, id, finding)
            for id, finding in found.items()
        }
    return Confirmation(findings, pruned)


def _inquire(
    experiment: Experiment, evidence: Evidence, sampler: Sampler, model: str
) -> Inquiry | Unsettled:
    sampler.reserve = _reserve(experiment)
    try:
        inquiry = Inquiry(experiment, evidence, sampler, model)
    except Unsettled as unsettled:
        return unsettled
    sampler.reserve = 0
    try:
        if len(experiment.scenarios) < _FEWEST_SCENARIOS:
            raise Unsettled(
                "There are too few scenarios to call anything safe to cut. "
                f"Give at least {_FEWEST_SCENARIOS}; 5 to 8 is a good start."
            )
        inquiry.probe(_reserve(experiment))
        _settle(experiment, [inquiry])
    except Unsettled as unsettled:
        inquiry.give_up(unsettled)
    return inquiry


def _reserve(experiment: Experiment) -> int:
    """The calls for one verification, unless that would leave too few to have anything to cut."""
    first, _, most = allowance(experiment)
    cells = len(experiment.scenarios) * len(experiment.spec.models)
    reserve = cells * (verification_draws(experiment) + 1)
    return reserve if most - first >= cells * CONTROLS + 2 * reserve else 0


def _settle(experiment: Experiment, inquiries: Sequence[Inquiry]) -> list[str]:
    """The segments that all these models can lose together."""
    for _ in range(_ATTEMPTS):
        cut = _cut(experiment, inquiries)
        if all(each(partial(Inquiry.verify, cut=cut), inquiries)):
            return cut
    raise Unsettled(
        f"Replies still changed after {_ATTEMPTS} attempts at putting segments back. "
        "Pin the segments that you know to matter, and run it again."
    )


def _cut(experiment: Experiment, inquiries: Sequence[Inquiry]) -> list[str]:
    cut = set.intersection(*(set(inquiry.cuttable()) for inquiry in inquiries))
    model = experiment.spec.models[0]
    sizes = {segment.id: len(segment.text_for(model)) for segment in experiment.factors}
    for inquiry in inquiries:
        for group in inquiry.groups:
            if cut.issuperset(group):
                cut.remove(min(group, key=sizes.__getitem__))
    return [id for id in sizes if id in cut]


def _prune(experiment: Experiment, outcomes: Sequence[Inquiry | Unsettled]) -> Pruned:
    inquiries = [outcome for outcome in outcomes if isinstance(outcome, Inquiry)]
    doubts = [
        finding.reason
        for outcome in outcomes
        for finding in _findings(experiment, outcome).values()
        if finding.advice == "inconclusive"
    ]
    if len(inquiries) < len(outcomes):
        return _pruned(experiment, [], False, next(iter(doubts), None))
    if stop := next((inquiry.given_up for inquiry in inquiries if inquiry.given_up), None):
        return _pruned(experiment, [], False, stop)
    try:
        cut = _settle(experiment, inquiries)
    except Unsettled as unsettled:
        return _pruned(experiment, [], False, str(unsettled))
    if not cut:
        return _pruned(experiment, [], not doubts, next(iter(doubts), "Nothing can be cut."))
    back = {id: None for inquiry in inquiries for id in inquiry.put_back if id not in cut}
    reason = f"Put back, since replies changed without: {', '.join(back)}." if back else None
    return _pruned(experiment, cut, True, reason)


def _pruned(experiment: Experiment, cut: list[str], verified: bool, reason: str | None) -> Pruned:
    models = experiment.spec.models
    prompts = {model: assemble(experiment.segments, model, set(cut)) for model in models}
    return Pruned(
        prompt=prompts[models[0]],
        prompts=prompts if len(set(prompts.values())) > 1 else {},
        removed=cut,
        tokens_before=estimate_tokens(assemble(experiment.segments, models[0])),
        tokens_after=estimate_tokens(prompts[models[0]]),
        verified=verified,
        reason=reason,
    )


def _findings(experiment: Experiment, outcome: Inquiry | Unsettled) -> dict[str, Finding]:
    if isinstance(outcome, Inquiry):
        return outcome.findings
    return {segment.id: inconclusive(outcome) for segment in experiment.factors}
