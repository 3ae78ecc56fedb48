"""The first two steps: learn what is usual, then test each segment's removal by itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ablatio.method.evidence import FULL, Evidence, without_name
from ablatio.method.experiment import Experiment
from ablatio.method.scoring.leads import MAX_LEADS, find_leads
from ablatio.method.spec import Segment
from ablatio.method.studies.allowance import CONTROLS, PROBE_DRAWS
from ablatio.method.studies.confirmation import findings
from ablatio.method.studies.confirmation.draws import (
    Draw,
    Sampler,
    Unsettled,
    Variant,
    digest,
    each,
    too_many_missing,
)
from ablatio.method.studies.confirmation.findings import Finding
from ablatio.method.studies.confirmation.harm import is_a_loss, mends_a_rule
from ablatio.method.studies.confirmation.norms import Norm, Norms
from ablatio.method.studies.confirmation.symptoms import Symptom, find_symptoms
from ablatio.method.studies.confirmation.trials import QUICK_STEPS, Bench, Proof, batches

_MOST_OTHERS = 48
"""Ablated replies in a norm. More would add time, and hardly any certainty."""
_BATCHES_TESTED = 2
"""For one segment. What they miss shows again when the idle segments go together."""


def without(ids: Sequence[str]) -> Variant:
    ordered = tuple(sorted(ids))
    if len(ordered) == 1:
        return Variant(without_name(ordered[0]), ordered)
    return Variant(f"less_{len(ordered)}_segments_{digest(ordered)}", ordered)


def learn(experiment: Experiment, evidence: Evidence, sampler: Sampler, model: str) -> Bench:
    stride = len(experiment.factors) // _MOST_OTHERS + 1
    names = [without_name(segment.id) for segment in experiment.factors[::stride]]
    controls: dict[str, list[Draw]] = defaultdict(list)
    others: dict[str, list[Draw]] = defaultdict(list)
    for name in FULL, *names:
        # One reply each: the repeats of a deterministic model would count one draw many times.
        for scenario, draws in _scored(evidence, model, name).items():
            (controls if name == FULL else others)[scenario].append(draws[0])
    for reply in evidence.replies(model, FULL):
        if reply.scenario not in controls and reply.scenario not in others:
            raise too_many_missing(reply)
    counts = dict.fromkeys(experiment.scenarios, CONTROLS)
    for draw in sampler.draw(model, Variant(FULL), "control", counts):
        controls[draw.reply.scenario].append(draw)
    norms = Norms((id, Norm(controls[id], others[id], experiment.rules)) for id in counts)
    return Bench(model, sampler, norms, Variant(FULL))


def screen(experiment: Experiment, evidence: Evidence, bench: Bench, segment: Segment) -> Finding:
    """`removable` here means only that the segment showed no effect by itself."""
    try:
        return _screen(experiment, evidence, bench, segment)
    except Unsettled as unsettled:
        return findings.inconclusive(unsettled)


def with_leads(
    experiment: Experiment, evidence: Evidence, model: str, id: str, finding: Finding
) -> Finding:
    """Adds the leads of the first round, marked with what became of them."""
    full, ablated = (evidence.replies(model, name) for name in (FULL, without_name(id)))
    cleared = finding.advice in ("removable", "untested", "redundant")
    proven = {lead.summary for lead in finding.leads}
    others = [
        lead.model_copy(update={"confirmed": False if cleared else None})
        for lead in find_leads(experiment, full, ablated)
        if lead.summary not in proven
    ]
    return replace(finding, leads=[*finding.leads, *others][:MAX_LEADS])


def _screen(experiment: Experiment, evidence: Evidence, bench: Bench, segment: Segment) -> Finding:
    variant = without([segment.id])
    scored = _scored(evidence, bench.model, variant.name)
    gaps = {scenario: 1 for scenario in bench.norms if scenario not in scored}
    draws = [draw for own in scored.values() for draw in own]
    draws += bench.sampler.draw(bench.model, variant, "look", gaps)
    symptoms = find_symptoms(bench.norms, draws)
    tested = batches(symptoms)[: max(_BATCHES_TESTED, len(bench.norms) // 4)]
    # A first reply for every batch in one round; after that, one proof is enough.
    each(lambda batch: bench.spread(variant, "retest", batch[0].scenarios, 1), tested)
    proofs = (bench.test(batch, variant, QUICK_STEPS, rivals=len(tested)) for batch in tested)
    proof = next(filter(None, proofs), None)
    if not proof:
        return findings.removable()
    try:
        return _weigh_harm(experiment, bench, segment, symptoms) or findings.keep(proof)
    except Unsettled:
        return findings.keep(proof)


def _weigh_harm(
    experiment: Experiment, bench: Bench, segment: Segment, symptoms: list[Symptom]
) -> Finding | None:
    """For a segment that has an effect. None unless its removal mends a rule."""
    variant = without([segment.id])
    mending = list(filter(mends_a_rule, symptoms))
    proofs = (bench.test(batch, variant, QUICK_STEPS) for batch in batches(mending)[:2])
    mend: Proof | None = next(filter(None, proofs), None)
    if not mend:
        return None
    rules = [rule for rule in experiment.rules if rule.label == mend.symptom.trait[1]]
    text = segment.text_for(bench.model)
    changes = find_symptoms(bench.norms, bench.look(variant, PROBE_DRAWS))
    losses = bench.test_each(
        [s for s in changes if is_a_loss(s, text, rules, bench.norms)], variant
    )
    if not losses:
        return findings.harmful(mend)
    return replace(findings.keep(losses[0]), leads=[losses[0].lead, mend.lead])


def _scored(evidence: Evidence, model: str, condition: str) -> dict[str, list[Draw]]:
    by_scenario = defaultdict(list)
    for reply in sorted(evidence.replies(model, condition), key=lambda o: (o.repeat, o.scenario)):
        if not reply.missing:
            by_scenario[reply.scenario].append(Draw(condition, reply))
    return by_scenario
