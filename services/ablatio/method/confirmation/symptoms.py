"""Symptoms: the ways in which some replies stand out from the norm, not yet tested."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ablatio.method.confirmation.draws import Draw
from ablatio.method.confirmation.norms import Norm, Norms
from ablatio.method.confirmation.statistics import Tally, chance
from ablatio.method.evidence import Output
from ablatio.method.traits import Trait, wording_of

_LOOSE_KINDS = frozenset({"word", "phrase", "wording", "length", "negation"})
_LOOSE_FORMS = frozenset({("form", "a question"), ("form", "an exclamation")})
_BY_CLARITY = (
    *("number", "tool", "argument", "field", "tag", "address", "broken", "language", "refusal"),
    *("negation", "length", "form", "word", "phrase", "wording"),
)
_WIDEST_SCOPE = 12
_SMALLEST_CHANGE = 0.15
"""In the share of replies. Models ignore any instruction a few times in a hundred."""


@dataclass(frozen=True)
class Vocabulary:
    """A change of meaning in which no single word is stable, as when a model has five ways to
    refuse and five to agree: the words that came, less the words that went."""

    came: frozenset[Trait]
    went: frozenset[Trait]
    usual_score: int

    def shows(self, output: Output) -> bool:
        words = wording_of(output)
        return len(words & self.came) - len(words & self.went) > self.usual_score


@dataclass(frozen=True)
class Symptom:
    trait: Trait
    gained: bool
    scenarios: tuple[str, ...]
    seen: Tally
    """Among the replies that suggested it."""
    usual: Tally
    vocabulary: Vocabulary | None = None

    @property
    def kind(self) -> str:
        return self.trait[0]

    @property
    def is_loose(self) -> bool:
        return _is_loose(self.trait)

    @property
    def chance(self) -> float:
        return chance(self.seen, self.usual)

    @property
    def clarity(self) -> tuple[int, bool]:
        """Sorts first what makes the plainest sentence."""
        return _BY_CLARITY.index(self.kind), self.gained

    def shows(self, norms: Norms, output: Output) -> bool:
        if self.vocabulary:
            return self.vocabulary.shows(output)
        return norms[output.scenario].has(output, self.trait) == self.gained

    def tally(self, norms: Norms, draws: Sequence[Draw]) -> Tally:
        outputs = [output for _, output in draws if output.scenario in self.scenarios]
        return Tally(sum(self.shows(norms, output) for output in outputs), len(outputs))


def find_symptoms(norms: Norms, draws: Sequence[Draw]) -> list[Symptom]:
    """The least likely to be chance first."""
    by_scenario = defaultdict(list)
    for draw in draws:
        by_scenario[draw.output.scenario].append(draw)
    samples = {id: _Sample(id, norms[id], own) for id, own in by_scenario.items()}
    found = [symptom for sample in samples.values() for symptom in sample.symptoms()]
    found += _across_scenarios(norms, samples)
    return sorted(found, key=lambda s: (s.chance, s.clarity, s.trait, s.scenarios))


class _Sample:
    """The replies of one variant to one scenario."""

    def __init__(self, scenario: str, norm: Norm, draws: Sequence[Draw]) -> None:
        self._scenario, self._norm, self._draws = scenario, norm, draws
        self.size = len(draws)
        self.counts = norm.count(output for _, output in draws)
        # A reply that is part of the norm is not compared with itself.
        own = [norm.members[name] for name in {name for name, _ in draws} & norm.members.keys()]
        self._own = self.counts if len(own) == self.size else norm.count(own)
        self._usual_size = len(norm.members) - len(own)

    def tallies(self, trait: Trait, gained: bool) -> tuple[Tally, Tally]:
        seen = self.counts.get(trait, 0)
        usual = self._norm.counts.get(trait, 0) - self._own.get(trait, 0)
        if gained:
            return Tally(seen, self.size), Tally(usual, self._usual_size)
        return Tally(self.size - seen, self.size), Tally(self._usual_size - usual, self._usual_size)

    def symptoms(self) -> Iterator[Symptom]:
        """Wording has many ways to stand out by luck, so it must stand out further."""
        firm_bar = max(0.17 / self.size, 0.03)
        loose_bar = max(0.11 / self.size**2.3, 0.003)
        counts, usual_counts = self.counts, self._norm.counts
        rare, stable = self._usual_size * 0.2, self._usual_size * 0.75
        candidates = [(t, True) for t in counts if usual_counts[t] <= rare + bool(self._own)]
        candidates += [
            (trait, False)
            for trait in self._norm.common
            if counts.get(trait, 0) < self.size
            and trait[0] != "length"
            and (usual_counts[trait] >= stable or not _is_loose(trait))
        ]
        for trait, gained in candidates:
            seen, usual = self.tallies(trait, gained)
            if trait[0] == "phrase" and usual.hits and self.size == 1:
                continue
            if chance(seen, usual) <= (loose_bar if _is_loose(trait) else firm_bar):
                yield Symptom(trait, gained, (self._scenario,), seen, usual)
        if self.size >= 3 and not self._own:
            symptom = self._vocabulary()
            if symptom.chance <= 2 * loose_bar:
                yield symptom

    def _vocabulary(self) -> Symptom:
        """Each reply is scored as if it had had no say in the choice of words. Scored on words
        that were picked to fit them, any two sets of replies would differ."""
        usual, seen, rare = self._norm.counts, self.counts, self._usual_size // 8

        def score(output: Output, is_usual: bool) -> int:
            total = 0
            for word in wording_of(output):
                is_rare = usual[word] - is_usual <= rare
                is_seen = seen[word] - (not is_usual) > 0
                total += (is_seen and is_rare) - (not is_seen and not is_rare)
            return total

        usual_scores = sorted(score(output, True) for output in self._norm.members.values())
        scores = sorted(score(output, False) for _, output in self._draws)
        highest_usual = usual_scores[-1 - len(usual_scores) // 10]
        cut = max(highest_usual, (highest_usual + scores[len(scores) // 4]) // 2)
        vocabulary = Vocabulary(
            came=frozenset(word for word in seen if usual[word] <= rare),
            went=frozenset(word for word, n in usual.items() if n > rare and word not in seen),
            usual_score=cut,
        )
        above = (Tally(sum(s > cut for s in side), len(side)) for side in (scores, usual_scores))
        return Symptom(
            ("wording", ""), True, (self._scenario,), next(above), next(above), vocabulary
        )


def _is_loose(trait: Trait) -> bool:
    """Whether it comes and goes with mere rewording."""
    return trait[0] in _LOOSE_KINDS or trait in _LOOSE_FORMS


def _across_scenarios(norms: Norms, samples: Mapping[str, _Sample]) -> Iterator[Symptom]:
    """A change that shows only now and then stands out once the scenarios are taken together."""
    if len(samples) < 2:
        return
    counts: Counter[Trait] = Counter()
    for sample in samples.values():
        counts.update(sample.counts)
    size = sum(sample.size for sample in samples.values())
    for trait in counts.keys() | norms.common:
        rate = norms.rates.get(trait, 0)
        excess = counts.get(trait, 0) - rate * size
        gained = excess > 0
        if excess**2 < max(2, 5 * size * rate * (1 - rate)) or (
            trait[0] == "length" and not gained
        ):
            continue
        tallies = {id: sample.tallies(trait, gained) for id, sample in samples.items()}
        scope = [id for id, (_, usual) in tallies.items() if usual.rate <= 0.8][:_WIDEST_SCOPE]
        if sum(tallies[id][0].hits > 0 for id in scope) < 2:
            continue
        seen, usual = (
            Tally(sum(t.hits for t in side), sum(t.draws for t in side))
            for side in zip(*(tallies[id] for id in scope), strict=True)
        )
        bar = 0.0005 if _is_loose(trait) else 0.01
        if chance(seen, usual) <= bar and seen.rate - usual.rate >= _SMALLEST_CHANGE:
            yield Symptom(trait, gained, tuple(scope), seen, usual)
