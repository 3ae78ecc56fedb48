"""Tests symptoms on fresh replies, and stops at the first that contradict them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from ablatio.method.results import Lead, Support
from ablatio.method.scoring.traits import wording_of
from ablatio.method.scoring.traits.summaries import likeness, summarise
from ablatio.method.studies.confirmation.draws import Draw, Purpose, Sampler, Variant, each
from ablatio.method.studies.confirmation.norms import Norms
from ablatio.method.studies.confirmation.statistics import Tally, chance, weight
from ablatio.method.studies.confirmation.symptoms import Symptom
from ablatio.method.text import count_words

Batch = Sequence[Symptom]
"""Symptoms of the same scenarios, which are tested on the same replies."""

QUICK_STEPS = (1, 4, 9)
"""Replies in all after each round."""
THOROUGH_STEPS = (2, 4, 9, 18)
_FRESH_CONTROLS = 9

_ALPHA = 0.003
_ALPHA_IN_ALL = 0.03
"""What the batches of one variant share, when there are many."""
_LOOSE_ALPHA = 0.0002
"""For wording, over all its replies. It was picked from hundreds of words and phrases."""
_FEWEST_HITS = 3
_BATCH_SIZE = 5
"""Of wording, and as many again of other kinds."""
_TRACE_STEPS = (1, 3, 8, 16)


@dataclass(frozen=True)
class Proof:
    """A symptom that fresh replies bore out."""

    symptom: Symptom
    """The surest of those that were proven. The lead tells of the plainest."""
    lead: Lead
    support: Support
    exact: bool
    """It shows under the exact prompt, but perhaps not under inert edits."""

    @property
    def sentence(self) -> str:
        seen, usual = self.symptom.seen, self.symptom.usual
        return (
            f"{self.lead.summary} ({self.lead.scenario}; in {seen.hits} of {seen.draws} fresh "
            f"replies, against {usual.hits} of {usual.draws} others)"
        )


def batches(symptoms: Sequence[Symptom]) -> list[Batch]:
    """The order is kept. A vocabulary is never crowded out: it stands for all the rest."""
    by_scope: dict[tuple[str, ...], list[Symptom]] = defaultdict(list)
    for symptom in symptoms:
        batch = by_scope[symptom.scenarios]
        alike = sum(s.is_loose == symptom.is_loose for s in batch)
        if alike < _BATCH_SIZE or symptom.vocabulary:
            batch.append(symptom)
    return list(by_scope.values())


@dataclass(frozen=True)
class Bench:
    """One model, and what is usual for it."""

    model: str
    sampler: Sampler
    norms: Norms
    original: Variant
    """The prompt of the controls."""

    def look(self, variant: Variant, count: int, purpose: Purpose = "look") -> list[Draw]:
        return self.sampler.draw(self.model, variant, purpose, dict.fromkeys(self.norms, count))

    def spread(
        self, variant: Variant, purpose: Purpose, scenarios: Sequence[str], count: int
    ) -> list[Draw]:
        """So many replies in all, from each scenario in turn."""
        counts = Counter(islice(cycle(scenarios), count))
        return self.sampler.draw(self.model, variant, purpose, counts)

    def test(
        self,
        batch: Batch,
        variant: Variant,
        steps: Sequence[int],
        *,
        rivals: int = 1,
        exact: bool = False,
    ) -> Proof | None:
        """`rivals` is the number of batches that are tested for this variant."""
        alpha = min(_ALPHA, _ALPHA_IN_ALL / rivals)
        purpose: Purpose = "exact_retest" if exact else "retest"
        scope = batch[0].scenarios
        for count in steps:
            # A trait may be rare in the norm by luck. What stays open meets fresh controls too.
            more_controls = _FRESH_CONTROLS if count >= _FRESH_CONTROLS else 0
            draws, controls = each(
                lambda series: self.spread(series[0], series[1], scope, series[2]),
                [(variant, purpose, count), (self.original, "retest", more_controls)],
            )
            proven, still_open = [], []
            for symptom in batch:
                usual = symptom.usual.plus(symptom.tally(self.norms, controls))
                tested = replace(symptom, seen=symptom.tally(self.norms, draws), usual=usual)
                if _is_proven(symptom, tested, alpha):
                    proven.append(tested)
                elif _is_open(replace(symptom, usual=usual), tested.seen, steps == QUICK_STEPS):
                    still_open.append(symptom)
            if proven:
                return self._proof(proven, draws, exact)
            if not (batch := still_open):
                break
        return None

    def test_each(
        self, symptoms: Sequence[Symptom], variant: Variant, *, exact: bool = False
    ) -> list[Proof]:
        """One change can show in every scenario. It is enough to prove it in one."""
        found = batches(symptoms)
        by_trait = defaultdict(list)
        for batch in found:
            by_trait[min(batch, key=lambda s: (s.chance, s.clarity)).trait].append(batch)
        steps = QUICK_STEPS if exact else THOROUGH_STEPS

        def test(batch: Batch) -> Proof | None:
            return self.test(batch, variant, steps, rivals=len(found), exact=exact)

        def prove(alike: list[Batch]) -> list[Proof | None]:
            first = test(alike[0])
            return [first] if first else each(test, alike[1:])

        return [proof for proofs in each(prove, by_trait.values()) for proof in proofs if proof]

    def recurs(self, proof: Proof, variant: Variant, sure: float = 4.0) -> bool:
        """Whether another variant shows a proven symptom. `sure` is the weight that says so."""
        symptom = proof.symptom
        purpose: Purpose = "exact_trace" if proof.exact else "trace"
        for count in _TRACE_STEPS[sure >= 4 :]:
            draws = self.spread(variant, purpose, symptom.scenarios, count)
            evidence = _weight(symptom, symptom.tally(self.norms, draws), 0.9)
            if not -3.5 < evidence < sure:
                break
        return evidence > 0

    def _proof(self, proven: list[Symptom], draws: list[Draw], exact: bool) -> Proof:
        strongest = max(symptom.seen.hits for symptom in proven)
        symptom = min((s for s in proven if s.seen.hits >= strongest - 1), key=lambda s: s.clarity)
        after = next(reply for _, reply in draws if symptom.shows(self.norms, reply))
        controls = self.norms[after.scenario].controls
        replies = [reply for _, reply in controls]
        if symptom.kind == "length":  # The likest control would make light of the change.
            before = sorted(replies, key=lambda o: count_words(o.text))[len(replies) // 2]
        else:
            before = max(
                replies,
                key=lambda o: (not symptom.shows(self.norms, o), likeness(o.text, after.text)),
            )
        trait, gained = symptom.trait, symptom.gained
        if symptom.vocabulary:
            went = symptom.vocabulary.went & wording_of(before)
            gained = not went
            words = went or wording_of(after) - symptom.vocabulary.familiar
            trait = ("wording", " ".join(value for _, value in words))
        lead = summarise(trait, gained, before, after).model_copy(update={"confirmed": True})
        support = Support(
            scenario=after.scenario,
            conditions=_conditions([d for d in draws if d.reply.scenario == after.scenario]),
            controls=_conditions(controls),
        )
        return Proof(min(proven, key=lambda s: (s.chance, s.clarity)), lead, support, exact)


def _is_proven(suggested: Symptom, tested: Symptom, alpha: float) -> bool:
    if tested.chance > alpha or tested.seen.hits < _FEWEST_HITS:
        return False
    is_firm = not tested.is_loose and tested.usual.rate < 0.15
    overall = chance(suggested.seen.plus(tested.seen), tested.usual)
    return overall <= _LOOSE_ALPHA or (is_firm and overall <= alpha / 3)


def _is_open(symptom: Symptom, fresh: Tally, quick: bool) -> bool:
    """Wording must keep earning its calls. What a quick test drops gets a second chance later."""
    if symptom.is_loose:
        return _weight(symptom, fresh, 0.8) > (0.5 if quick else 0.0) * fresh.draws
    return _weight(symptom, fresh, 0.75) > (-0.5 if quick and symptom.seen.hits == 1 else -2.0)


def _weight(symptom: Symptom, fresh: Tally, ceiling: float) -> float:
    usual = symptom.usual.rate
    changed = max(min(symptom.seen.rate, ceiling), usual + (1 - usual) / 10)
    return weight(fresh, changed, usual)


def _conditions(draws: Sequence[Draw]) -> list[str]:
    return list(dict.fromkeys(draw.condition for draw in draws))
