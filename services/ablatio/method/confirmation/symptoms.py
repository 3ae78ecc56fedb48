"""Symptoms: the ways in which some replies stand out from the norm, not yet tested."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ablatio.method.confirmation.draws import Draw
from ablatio.method.confirmation.norms import Norm
from ablatio.method.confirmation.statistics import Tally, chance
from ablatio.method.evidence import Output
from ablatio.method.traits import Trait, wording_of

Norms = Mapping[str, Norm]
"""By scenario."""

WORDING = frozenset({"word", "phrase", "wording"})
_BY_CLARITY = (
    *("number", "tool", "argument", "field", "tag", "address", "broken", "language", "refusal"),
    *("negation", "length", "form", "word", "phrase", "wording"),
)
_WIDEST_SCOPE = 12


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
    def chance(self) -> float:
        return chance(self.seen, self.usual)

    @property
    def clarity(self) -> tuple[int, bool]:
        """Sorts first what makes the plainest sentence."""
        return _BY_CLARITY.index(self.kind), self.gained

    def shows(self, norms: Norms, output: Output) -> bool:
        if self.vocabulary:
            return self.vocabulary.shows(output)
        return (self.trait in norms[output.scenario].traits(output)) == self.gained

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
    found += _across_scenarios(samples)
    return sorted(found, key=lambda s: (s.chance, s.clarity, s.trait, s.scenarios))


class _Sample:
    """The replies of one variant to one scenario."""

    def __init__(self, scenario: str, norm: Norm, draws: Sequence[Draw]) -> None:
        self._scenario, self._norm, self._draws = scenario, norm, draws
        self._counts = Counter(trait for _, output in draws for trait in norm.traits(output))
        # A reply that is part of the norm is not compared with itself.
        own = [norm.members[name] for name in {name for name, _ in draws} & norm.members.keys()]
        self._own = Counter(trait for output in own for trait in norm.traits(output))
        self._usual_draws = len(norm.members) - len(own)
        self.unusual = [
            (trait, gained)
            for trait in self._counts.keys() | norm.common
            for gained in [self._is_more_common(trait)]
            if _is_unusual(*self.tallies(trait, gained))
        ]

    def tallies(self, trait: Trait, gained: bool) -> tuple[Tally, Tally]:
        seen, usual = self._counts[trait], self._norm.counts[trait] - self._own[trait]
        draws, usual_draws = len(self._draws), self._usual_draws
        if gained:
            return Tally(seen, draws), Tally(usual, usual_draws)
        return Tally(draws - seen, draws), Tally(usual_draws - usual, usual_draws)

    def symptoms(self) -> Iterator[Symptom]:
        threshold = max(0.25 / len(self._draws), 0.05)
        for trait, gained in self.unusual:
            seen, usual = self.tallies(trait, gained)
            if chance(seen, usual) <= threshold and (trait[0] != "length" or gained):
                yield Symptom(trait, gained, (self._scenario,), seen, usual)
        if len(self._draws) >= 3 and not self._own:
            symptom = self._vocabulary()
            if symptom.chance <= threshold:
                yield symptom

    def _is_more_common(self, trait: Trait) -> bool:
        seen, usual = self.tallies(trait, True)
        return seen.hits * usual.draws > usual.hits * seen.draws

    def _vocabulary(self) -> Symptom:
        """Each reply is scored as if it had had no say in the choice of words. Scored on words
        that were picked to fit them, any two sets of replies would differ."""
        usual, seen, rare = self._norm.counts, self._counts, self._usual_draws // 8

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


def _is_unusual(seen: Tally, usual: Tally) -> bool:
    return seen.hits * usual.draws > usual.hits * seen.draws and usual.rate <= 0.75


def _across_scenarios(samples: Mapping[str, _Sample]) -> Iterator[Symptom]:
    """A change that shows only now and then stands out once the scenarios are taken together."""
    spread = Counter(change for sample in samples.values() for change in sample.unusual)
    for (trait, gained), scenarios in spread.items():
        if scenarios < max(2, len(samples) / 5) or (trait[0] == "length" and not gained):
            continue
        tallies = {id: sample.tallies(trait, gained) for id, sample in samples.items()}
        scope = [id for id, (_, usual) in tallies.items() if usual.rate <= 0.75][:_WIDEST_SCOPE]
        seen, usual = (
            Tally(sum(t.hits for t in side), sum(t.draws for t in side))
            for side in zip(*(tallies[id] for id in scope), strict=True)
        )
        if chance(seen, usual) <= 0.01:
            yield Symptom(trait, gained, tuple(scope), seen, usual)
