"""What the replies to one scenario are usually like."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from ablatio.method.confirmation.draws import Draw
from ablatio.method.evidence import Output
from ablatio.method.rules import Rule
from ablatio.method.text import count_words
from ablatio.method.traits import Trait, facts_of, wording_of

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
        self.members = {draw.condition: draw.output for draw in (*controls, *others)}
        self._rules = rules
        self._words = median(count_words(draw.output.text) for draw in controls)
        self.counts: Counter[Trait] = Counter()
        for output in self.members.values():
            self.counts.update(self.traits(output))
        self.common = {trait for trait, n in self.counts.items() if n > len(self.members) / 4}

    def traits(self, output: Output) -> frozenset[Trait]:
        return facts_of(output, self._rules) | wording_of(output) | self._lengths(output)

    def _lengths(self, output: Output) -> set[Trait]:
        words = count_words(output.text)
        shorter, longer = sorted((words, self._words))
        if longer - shorter < _LENGTH_WORDS:
            return set()
        sign = "×" if words > self._words else "÷"
        return {("length", f"{sign}{r}") for r in _LENGTH_RATIOS if longer >= shorter * r}
