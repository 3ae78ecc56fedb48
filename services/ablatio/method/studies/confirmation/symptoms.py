"""Symptoms: the ways in which some replies stand out from the norm, not yet tested."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ablatio.method.evidence import Reply
from ablatio.method.scoring.traits import Trait, wording_of
from ablatio.method.studies.confirmation.draws import Draw
from ablatio.method.studies.confirmation.norms import Norms
from ablatio.method.studies.confirmation.statistics import Tally, chance

_LOOSE_KINDS = frozenset({"word", "phrase", "wording", "length", "negation", "language"})
_LOOSE_FORMS = frozenset({("form", "a question"), ("form", "an exclamation")})
_BY_CLARITY = (
    *("number", "tool", "argument", "field", "tag", "address", "broken", "language", "refusal"),
    *("negation", "length", "form", "word", "phrase", "wording"),
)
_FEWEST_NEW_WORDS = 3
_WIDEST_SCOPE = 12
_UNANIMOUS_BAR = 0.035
"""For a word on which several replies all agree, so that a few slips in the norm can't hide it."""
_SMALLEST_CHANGE = 0.15
"""In the share of replies. Models ignore any instruction a few times in a hundred."""


@dataclass(frozen=True)
class Vocabulary:
    """A change of meaning in which no single word is stable, as when a model has five ways to
    refuse and five to agree: the unfamiliar words, less the familiar ones that went."""

    familiar: frozenset[Trait]
    went: frozenset[Trait]
    usual_score: int

    def shows(self, reply: Reply) -> bool:
        words = wording_of(reply)
        return len(words - self.familiar) - len(words & self.went) > self.usual_score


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

    def shows(self, norms: Norms, reply: Reply) -> bool:
        if self.vocabulary:
            return self.vocabulary.shows(reply)
        return norms[reply.scenario].has(reply, self.trait) == self.gained

    def tally(self, norms: Norms, draws: Sequence[Draw]) -> Tally:
        replies = [reply for _, reply in draws if reply.scenario in self.scenarios]
        return Tally(sum(self.shows(norms, reply) for reply in replies), len(replies))


def find_symptoms(norms: Norms, draws: Sequence[Draw]) -> list[Symptom]:
    """The least likely to be chance first."""
    by_scenario = defaultdict(list)
    for draw in draws:
        by_scenario[draw.reply.scenario].append(draw)
    samples = {id: _Sample(id, norms, own) for id, own in by_scenario.items()}
    found = [symptom for sample in samples.values() for symptom in sample.symptoms()]
    found += _across_scenarios(norms, samples)
    return sorted(found, key=lambda s: (s.chance, s.clarity, s.trait, s.scenarios))


class _Sample:
    """The replies of one variant to one scenario."""

    def __init__(self, scenario: str, norms: Norms, draws: Sequence[Draw]) -> None:
        norm = norms[scenario]
        self._scenario, self._norms, self._norm, self._draws = scenario, norms, norm, draws
        self.size = len(draws)
        self.counts = norm.count(reply for _, reply in draws)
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
        loose_bar = max(0.17 / self.size**2.3, 0.005)
        for trait, gained in self._candidates():
            seen, usual = self.tallies(trait, gained)
            bar = firm_bar
            if _is_loose(trait):
                bar = loose_bar * (0.65 if gained or trait[0] == "phrase" else 1)
                if trait[0] == "word" and seen.hits == self.size >= 3:
                    bar = max(bar, _UNANIMOUS_BAR)
            if chance(seen, usual) <= bar:
                yield Symptom(trait, gained, (self._scenario,), seen, usual)
        if self._scenario in self._norms.easily_upset:
            return
        # Words that went are the noisier sign, so new words are also tried by themselves.
        for with_losses in (False, True)[: 1 + (self.size >= 3)]:
            shift = self._vocabulary(with_losses)
            if shift and shift.chance <= 2 * loose_bar:
                yield shift

    def _candidates(self) -> Iterator[tuple[Trait, bool]]:
        usual, norms = self._norm.counts, self._norms
        rare, stable = self._usual_size * 0.2 + bool(self._own), self._usual_size * 0.75
        is_upset = self._scenario in norms.easily_upset
        for trait in self.counts:
            if is_upset and trait[0] in ("word", "phrase"):
                continue
            is_stock = trait in norms.stock and norms.counts[trait] > norms.size / 8
            if usual.get(trait, 0) <= rare and not (is_stock and _is_loose(trait)):
                yield trait, True
        for trait in self._norm.common:
            is_lost = self.counts.get(trait, 0) < self.size and trait[0] != "length"
            if is_lost and (usual[trait] >= stable or not _is_loose(trait)):
                yield trait, False

    def _vocabulary(self, with_losses: bool) -> Symptom | None:
        """Each reply is scored as if it had had no say in the choice of words. Scored on words
        that were picked to fit them, any two sets of replies would differ."""
        counts, own, seen, stock = self._norm.counts, self._own, self.counts, self._norms.stock
        rare = self._usual_size // 7

        def score(reply: Reply, is_usual: bool) -> int:
            total = 0
            for word in wording_of(reply) - stock:
                if counts.get(word, 0) - own.get(word, 0) - is_usual <= rare:
                    total += 1
                elif with_losses and seen.get(word, 0) - (not is_usual) == 0:
                    total -= 1
            return total

        scores = [score(reply, False) for _, reply in self._draws]
        if not with_losses and max(scores) < _FEWEST_NEW_WORDS:
            return None
        names = {name for name, _ in self._draws}
        usual_scores = [
            score(o, True) for name, o in self._norm.members.items() if name not in names
        ]

        def above(cut: int) -> tuple[Tally, Tally]:
            return (
                Tally(sum(score > cut for score in scores), len(scores)),
                Tally(sum(score > cut for score in usual_scores), len(usual_scores)),
            )

        # The lowest cut that is nearly the best, since fresh replies will score lower too.
        chances = {cut: chance(*above(cut)) for cut in sorted(set(usual_scores))}
        cut = next(cut for cut, p in chances.items() if p <= 3 * min(chances.values()))
        usual = frozenset(word for word, count in counts.items() if count - own[word] > rare)
        went = usual.difference(seen, stock) if with_losses else frozenset()
        vocabulary = Vocabulary(usual | stock, went, cut)
        return Symptom(("wording", ""), True, (self._scenario,), *above(cut), vocabulary)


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
        rate = norms.counts.get(trait, 0) / norms.size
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
        bar = 0.002 if _is_loose(trait) else 0.01
        if chance(seen, usual) <= bar and seen.rate - usual.rate >= _SMALLEST_CHANGE:
            yield Symptom(trait, gained, tuple(scope), seen, usual)
