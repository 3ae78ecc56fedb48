"""Fisher's exact test on each trait, corrected for the number of traits in its family.

The correction is Bonferroni's for discrete tests (Westfall and Wolfinger, 1997): a trait adds only
the p-value that it could have reached, so the many words that occur once cost nothing. Traits that
occur in exactly the same replies count as one.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from ablatio.method.scoring.traits import Trait
from ablatio.method.studies.changes.features import (
    FAMILIES,
    Features,
    Floats,
    Keys,
    Usual,
    key_of,
    keys_of,
)

TESTS = 7
"""The most results that `test_traits` gives."""
_TIES = 1 + 1e-9


class Stratum(NamedTuple):
    """One scenario's replies."""

    sample: tuple[Features, ...]
    controls: tuple[Features, ...]


class Best(NamedTuple):
    """The most significant traits of one family. They tie."""

    family: str
    p: float
    gained: bool
    shift: float
    """The difference between the shares of the sample and of the controls."""
    traits: Callable[[], list[Trait]]


class TraitTable:
    """How often each trait occurs. Several strata are pooled, which is sound if they are of one
    size. Each trait has two rows: one for having it, and one for lacking it."""

    def __init__(self, strata: Sequence[Stratum]) -> None:
        usuals = [Usual.of(stratum.controls) for stratum in strata]
        sample = [(f, u) for s, u in zip(strata, usuals, strict=True) for f in s.sample]
        controls = [(f, u) for s, u in zip(strata, usuals, strict=True) for f in s.controls]
        self._features = [features for features, _ in sample + controls]
        departures = [usual.departures(features) for features, usual in sample + controls]
        self._departures = {key_of(trait): trait for own in departures for trait in own}
        replies = [
            np.concatenate([features.keys, keys_of(own)]) if own else features.keys
            for features, own in zip(self._features, departures, strict=True)
        ]
        self._sampled, self._size = sampled, size = len(sample), len(replies)
        keys, first, trait = np.unique(np.concatenate(replies), True, True)
        reply = np.repeat(np.arange(size), [len(each) for each in replies])
        totals, hits = np.bincount(trait), np.bincount(trait, reply < sampled).astype(int)
        # Two traits get the same sum of their replies' random numbers only if they share them all.
        patterns = np.bincount(trait, _random_numbers(size)[reply])
        self.keys: Keys = np.tile(keys, 2)
        self._holders = np.tile(reply[first], 2)
        self.gained = np.repeat([True, False], len(keys))
        self._totals = np.concatenate([totals, size - totals])
        self._hits = np.concatenate([hits, sampled - hits])
        self._patterns = np.concatenate([patterns, -patterns])
        self.p: Floats = upper_tails(sampled, size)[self._totals, self._hits]

    def traits(self, rows: Keys) -> list[Trait]:
        return self._namer(rows)()

    def best(self, family: str, among: NDArray[np.bool_]) -> Best | None:
        rows = np.flatnonzero(among)
        if not len(rows) or (lowest := self.p[rows].min()) >= 1:
            return None
        distinct = rows[np.unique(self._patterns[rows], return_index=True)[1]]
        totals, copies = np.unique(self._totals[distinct], return_counts=True)
        tails = upper_tails(self._sampled, self._size)[totals]
        reachable = np.where(tails <= lowest * _TIES, tails, 0).max(axis=1)
        ties = rows[self.p[rows] <= lowest * _TIES]
        ties = ties[self.gained[ties] == self.gained[ties].min()]  # What is lost says more.
        hits, others = self._hits[ties], self._totals[ties] - self._hits[ties]
        shift = (hits / self._sampled - others / (self._size - self._sampled)).max()
        p = min(float(reachable @ copies), 1.0)
        return Best(family, p, bool(self.gained[ties[0]]), float(shift), self._namer(ties))

    def _namer(self, rows: Keys) -> Callable[[], list[Trait]]:
        """Holds on to no more than it needs of the table."""
        named = [(int(self.keys[row]), self._features[self._holders[row]]) for row in rows]
        departures = self._departures
        return lambda: [departures.get(key) or holder.trait_of(key) for key, holder in named]


def test_traits(strata: tuple[Stratum, ...], stated: frozenset[int]) -> list[Best]:
    """`stated` holds the traits of the edited text: a small family, and the first to suspect."""
    table = TraitTable(strata)
    return list(filter(None, (table.best(*family) for family in _families(table, stated))))


def fisher(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """The one-sided p-value of so many hits or more, if both sides have one rate."""
    return float(upper_tails(size, size + other_size)[hits + other_hits, hits])


@lru_cache(maxsize=64)
def upper_tails(sampled: int, size: int) -> Floats:
    """The hypergeometric P(hits or more), by the total of hits and the hits in the sample."""
    totals, hits = np.ogrid[: size + 1, : sampled + 1]
    ways = _log_choose(totals, hits) + _log_choose(size - totals, sampled - hits)
    chances = np.exp(ways - _log_choose(np.array(size), np.array(sampled)))
    tails = np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]
    return np.where(tails > 1 / _TIES, 1.0, tails)


def _families(table: TraitTable, stated: frozenset[int]) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    yield "stated", np.isin(table.keys, np.fromiter(stated, np.int64))
    for number, family in enumerate(FAMILIES):
        own = table.keys & 3 == number
        if family == "style":
            yield family, own
            continue
        # A long reply has many rare traits, which would drown a usual one that it lacks.
        yield family, own & table.gained
        if family != "length":
            yield family, own & ~table.gained


def _log_choose(n: NDArray[np.integer], k: NDArray[np.integer]) -> Floats:
    ways: Floats = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)  # −∞ where k > n.
    return ways


@lru_cache(maxsize=64)
def _random_numbers(size: int) -> Floats:
    return np.random.default_rng(0).random(size)
