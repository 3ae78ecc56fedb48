"""Whether one rate is higher than another."""

from functools import lru_cache
from math import comb, log
from typing import NamedTuple


class Tally(NamedTuple):
    hits: int
    draws: int

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.hits + other.hits, self.draws + other.draws)

    @property
    def rate(self) -> float:
        """Kept off 0 and 1, since a few draws can't show either."""
        return (self.hits + 0.5) / (self.draws + 1)


@lru_cache(maxsize=10_000)
def chance(seen: Tally, usual: Tally) -> float:
    """Of so many hits or more, if both have one rate: Fisher's exact test, one-sided."""
    hits, draws = seen.hits + usual.hits, seen.draws + usual.draws
    ways = sum(
        comb(hits, count) * comb(draws - hits, seen.draws - count)
        for count in range(seen.hits, min(hits, seen.draws) + 1)
    )
    return ways / comb(draws, seen.draws)


def weight(seen: Tally, changed: float, usual: float) -> float:
    """The log-likelihood ratio: above 0 the draws speak for the changed rate."""
    misses = seen.draws - seen.hits
    return seen.hits * log(changed / usual) + misses * log((1 - changed) / (1 - usual))
