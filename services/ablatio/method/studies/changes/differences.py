"""Runs both tests on two sets of replies: in each scenario, and over the scenarios together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from ablatio.method.evidence import Reply
from ablatio.method.scoring.traits import Trait
from ablatio.method.studies import policy
from ablatio.method.studies.changes.change import Change, trait_change, wording_change
from ablatio.method.studies.changes.features import Reader
from ablatio.method.studies.changes.trait_test import (
    TESTS,
    Best,
    Stratum,
    TraitTable,
    test_traits,
)
from ablatio.method.studies.changes.wording_test import test_wording
from ablatio.method.studies.sampling import Replies

Item = TypeVar("Item")
TraitFilter = Callable[[Trait, bool, Sequence[Reply]], bool]
"""Whether it counts that a trait is gained (True) or lost (False). It is shown the controls.
Tests are cached by their filter, so one that is a frozen dataclass is not run again."""


@dataclass(frozen=True)
class Scope:
    """The replies of one test: to one scenario, or as many to each of several."""

    reader: Reader
    sides: tuple[tuple[str, tuple[Reply, ...], tuple[Reply, ...]], ...]
    """Each scenario, with its sample and its controls."""

    @classmethod
    def of(cls, reader: Reader, ids: Sequence[str], sample: Replies, controls: Replies) -> "Scope":
        ours, theirs = (min(len(side[id]) for id in ids) for side in (sample, controls))
        sides = ((id, tuple(sample[id][:ours]), tuple(controls[id][:theirs])) for id in ids)
        return cls(reader, tuple(sides))

    @property
    def scenarios(self) -> tuple[str, ...]:
        return tuple(id for id, _, _ in self.sides)

    @property
    def is_pooled(self) -> bool:
        return len(self.sides) > 1

    @property
    def sample(self) -> Replies:
        return {id: sample for id, sample, _ in self.sides}

    @property
    def controls(self) -> Replies:
        return {id: controls for id, _, controls in self.sides}

    @cached_property
    def strata(self) -> tuple[Stratum, ...]:
        return tuple(
            Stratum(tuple(map(self.reader, sample)), tuple(map(self.reader, controls)))
            for _, sample, controls in self.sides
        )

    @property
    def distance(self) -> float:
        return test_wording(self.strata).distance


@dataclass(frozen=True, eq=False)
class Difference:
    """One test's result. It is a change only once it is significant and beyond drift."""

    scope: Scope
    p: float
    best: Best | None
    """None for the test on whole replies."""

    @property
    def family(self) -> str:
        return self.best.family if self.best else "wording"

    @cached_property
    def change(self) -> Change:
        scope = self.scope
        if self.best:
            traits, gained = self.best.traits(), self.best.gained
            return trait_change(scope.reader, scope.sample, scope.controls, traits, gained)
        return wording_change(scope.reader, scope.sample, scope.controls, scope.strata)

    @property
    def is_clear(self) -> bool:
        if self.best:
            return self.best.shift >= policy.CLEAR_CHANGE[self.family]
        return self.change.shift >= policy.CLEAR_REWORDING


def significance_level(scenarios: int) -> float:
    return policy.ALPHA / ((TESTS + 1) * (scenarios + len(pools(range(scenarios)))))


def pools(ids: Sequence[Item]) -> list[Sequence[Item]]:
    groups = (ids[at : at + policy.MOST_POOLED] for at in range(0, len(ids), policy.MOST_POOLED))
    return [group for group in groups if len(group) > 1]


@lru_cache(maxsize=12_000)
def differences(
    scope: Scope, stated: frozenset[int], only: TraitFilter | None = None
) -> list[Difference]:
    if only:
        best = _test_some_traits(scope, only)
        return [Difference(scope, best.p, best)] if best else []
    traits = (Difference(scope, best.p, best) for best in test_traits(scope.strata, stated))
    return [Difference(scope, test_wording(scope.strata).p, None), *traits]


def _test_some_traits(scope: Scope, only: TraitFilter) -> Best | None:
    table = TraitTable(scope.strata)
    controls = [reply for replies in scope.controls.values() for reply in replies]
    # The filter may be slow, and a trait with a higher p-value could never be the one to act on.
    among = table.p <= policy.PROBING[0].go_on
    rows = np.flatnonzero(among)
    for row, trait in zip(rows, table.traits(rows), strict=True):
        among[row] = only(trait, bool(table.gained[row]), controls)
    return table.best("stated", among)
