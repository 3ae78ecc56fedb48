"""What the replies to one scenario are usually like."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from statistics import median, mode

from ablatio.method.evidence import Reply
from ablatio.method.rules import Rule
from ablatio.method.scoring.traits import Trait, facts_of, language_of, wording_of
from ablatio.method.studies.confirmation.draws import Draw
from ablatio.method.text import count_words

_REWORDING = 4
"""New words and phrases."""
_LENGTH_RATIOS = (1.25, 1.6, 2.2)
_LENGTH_WORDS = 3
"""A smaller difference is no change of length, whatever the ratio."""


class Norm:
    """Learnt from the controls, and from the replies with one segment left out.

    Most segments don't matter to a given scenario, so those replies come free as further
    controls. They also show which traits any removal upsets, in a model that is easily upset.
    """

    def __init__(self, controls: Sequence[Draw], others: Sequence[Draw], rules: Sequence[Rule]):
        self.controls = controls
        self.members = {draw.condition: draw.reply for draw in (*controls, *others)}
        self._rules = rules
        self._words = median(count_words(draw.reply.text) for draw in controls)
        self._language = mode(language_of(draw.reply.text) for draw in controls)
        self._facts: dict[object, frozenset[Trait]] = {}
        self.counts = self.count(self.members.values())

    def count(self, replies: Iterable[Reply]) -> Counter[Trait]:
        """How many of the outputs have each trait."""
        return Counter(chain.from_iterable(chain(self._of(o), wording_of(o)) for o in replies))

    def has(self, reply: Reply, trait: Trait) -> bool:
        return trait in self._of(reply) or trait in wording_of(reply)

    @cached_property
    def common(self) -> set[Trait]:
        return {trait for trait, count in self.counts.items() if count > len(self.members) / 3}

    def _of(self, reply: Reply) -> frozenset[Trait]:
        key = reply.text, reply.tool_calls
        if key not in self._facts:
            facts = filter(self._is_telling, facts_of(reply, self._rules))
            self._facts[key] = frozenset(facts) | self._lengths(reply)
        return self._facts[key]

    def _is_telling(self, trait: Trait) -> bool:
        """A short reply has no known language, so only a move between two known ones counts."""
        return trait[0] != "language" or self._language not in (None, trait[1])

    def _lengths(self, reply: Reply) -> set[Trait]:
        words = count_words(reply.text)
        shorter, longer = sorted((words, self._words))
        if longer - shorter < _LENGTH_WORDS:
            return set()
        sign = "×" if words > self._words else "÷"
        return {("length", f"{sign}{r}") for r in _LENGTH_RATIOS if longer >= shorter * r}


class Norms(dict[str, Norm]):
    """By scenario."""

    @cached_property
    def counts(self) -> Counter[Trait]:
        counts: Counter[Trait] = Counter()
        for norm in self.values():
            counts.update(norm.counts)
        return counts

    @cached_property
    def size(self) -> int:
        return sum(len(norm.members) for norm in self.values())

    @cached_property
    def common(self) -> set[Trait]:
        return {trait for trait, count in self.counts.items() if count > self.size / 5}

    @cached_property
    def stock(self) -> set[Trait]:
        """Traits of most scenarios, such as the words of a greeting. One scenario has too few
        replies to say how usual they are."""
        spread = Counter(chain.from_iterable(norm.counts for norm in self.values()))
        return {trait for trait, count in spread.items() if count >= max(3, len(self) / 2)}

    @cached_property
    def easily_upset(self) -> set[str]:
        """Scenarios in which most removals bring new words, though inert edits don't. There a
        new word says nothing about the segment that happened to go."""
        return {id for id, norm in self.items() if self._is_easily_upset(norm)}

    def _is_easily_upset(self, norm: Norm) -> bool:
        controls = dict(norm.controls)
        said = norm.count(controls.values())
        reworded: dict[bool, list[bool]] = {True: [], False: []}
        for name, reply in norm.members.items():
            is_control = name in controls
            new = sum(said[word] == is_control for word in wording_of(reply) - self.stock)
            reworded[is_control].append(new >= _REWORDING)
        by_edits, by_removals = reworded[True], reworded[False]
        most_removals = sum(by_removals) >= max(3, len(by_removals) / 2)
        return most_removals and sum(by_edits) <= len(by_edits) / 4
