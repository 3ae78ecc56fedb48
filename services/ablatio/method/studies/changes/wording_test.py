"""A permutation test on whole replies, for a change that no single trait shows.

The statistic is the energy distance between the two sides, with 1 − cosine as the distance between
two replies. That equals the squared distance between their mean vectors. Labels are permuted within
each scenario, and the p-value is read from a Pearson type III curve with the permutations' mean,
variance and skew, as in Mielke's multi-response permutation procedure.
"""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaincc, ndtr

from ablatio.method.studies import policy
from ablatio.method.studies.changes.features import Features, Floats
from ablatio.method.studies.changes.trait_test import Stratum

_TINY = 1e-9


class WordingResult(NamedTuple):
    p: float
    distance: float
    """Less what chance alone gives, so it may be below 0."""


@lru_cache(maxsize=1024)
def test_wording(strata: tuple[Stratum, ...]) -> WordingResult:
    sizes = [(len(s.sample), len(s.sample) + len(s.controls)) for s in strata]
    ways = math.prod(math.comb(size, sampled) for sampled, size in sizes)
    exact = len(strata) == 1 and ways <= policy.PERMUTATIONS
    labels = np.hstack([_labels(*size, seed, exact) for seed, size in enumerate(sizes)])
    vectors = _Vectors(strata)
    sums = vectors.matrix.T @ labels.T
    # A reply's likeness to itself is only noise, so it is taken out.
    values = np.einsum("tp,tp->p", sums, sums) - labels**2 @ vectors.own_products
    excess, spread = values[0] - values[1:].mean(), values[1:].std()
    if spread < _TINY:
        return WordingResult(1.0, 0.0)
    if exact:
        p = float((values >= values[0] - _TINY).mean())
    else:
        skew = (((values[1:] - values[1:].mean()) / spread) ** 3).mean()
        p = max(_pearson_tail(excess / spread, skew), 1 / min(ways, 10**300))
    weight = sum(sampled * (size - sampled) / size for sampled, size in sizes)
    return WordingResult(p, float(excess / weight**2))


class Direction:
    """Scores a reply by how far it lies towards the sample, in the controls' standard deviations.

    `sample` and `controls` hold the scores of the replies that it was learned from. Each of those
    is scored with itself left out, or any two sets of replies would seem to differ.
    """

    def __init__(self, strata: Sequence[Stratum]) -> None:
        vectors = _Vectors(strata)
        sizes = [(len(s.sample), len(s.sample) + len(s.controls)) for s in strata]
        weights = np.concatenate([_labels(*size)[0] for size in sizes])
        direction = vectors.matrix.T @ weights
        self._direction = dict(zip(vectors.terms.tolist(), direction.tolist(), strict=True))
        scores = vectors.matrix @ direction
        centres = np.concatenate(
            [[scores[rows].mean()] * len(scores[rows]) for rows in vectors.rows]
        )
        left_out = scores - centres - vectors.own_products * weights
        self._scales: list[tuple[float, float]] = []
        self.sample: list[Floats] = []
        self.controls: list[Floats] = []
        for stratum, rows in zip(strata, vectors.rows, strict=True):
            sample, usual = np.split(left_out[rows], [len(stratum.sample)])
            # Controls that are all alike have no spread to measure by.
            spread = max(float(usual.std()), 0.05 * float(np.abs(left_out).max()), _TINY)
            self._scales.append((float(scores[rows].mean() + usual.mean()), spread))
            self.sample.append((sample - usual.mean()) / spread)
            self.controls.append((usual - usual.mean()) / spread)

    def score(self, stratum: int, features: Features) -> float:
        parts = map(self._direction.get, features.terms.tolist(), itertools.repeat(0.0))
        centre, spread = self._scales[stratum]
        return (float(np.fromiter(parts, float) @ features.weights) - centre) / spread


def distance(one: Features, other: Features) -> float:
    """1 − cosine."""
    _, here, there = np.intersect1d(one.terms, other.terms, return_indices=True)
    return max(0.0, round(1 - float(one.weights[here] @ other.weights[there]), 9))


class _Vectors:
    """A row for each reply: each stratum's sample, then its controls."""

    def __init__(self, strata: Sequence[Stratum]) -> None:
        replies = [features for s in strata for features in (*s.sample, *s.controls)]
        terms = np.concatenate([reply.terms for reply in replies])
        self.terms, columns = np.unique(terms, return_inverse=True)
        starts = np.cumsum([0, *(len(reply.terms) for reply in replies)])
        weights = np.concatenate([reply.weights for reply in replies])
        self.matrix = csr_array((weights, columns, starts))
        ends = itertools.accumulate((len(s.sample) + len(s.controls) for s in strata), initial=0)
        self.rows = [slice(start, end) for start, end in itertools.pairwise(ends)]
        self.own_products = np.empty(len(replies))
        """Each reply's squared distance from the mean of its stratum."""
        for rows in self.rows:
            own = slice(starts[rows.start], starts[rows.stop])
            mean = np.bincount(columns[own], weights[own]) / (rows.stop - rows.start)
            with_mean = np.add.reduceat(mean[columns[own]] * weights[own], starts[rows] - own.start)
            self.own_products[rows] = 1 - 2 * with_mean + mean @ mean


@lru_cache(maxsize=512)
def _labels(sampled: int, size: int, seed: int = 0, exact: bool = False) -> Floats:
    """A row for each way to pick the sample, the true one first. Each row adds up to 0."""
    if exact:
        picks = np.array(list(itertools.combinations(range(size), sampled)))
        labels = np.zeros((len(picks), size))
        np.put_along_axis(labels, picks, 1, axis=1)
    else:
        labels = np.tile(np.arange(size) < sampled, (policy.PERMUTATIONS + 1, 1)).astype(float)
        labels[1:] = np.random.default_rng(seed).permuted(labels[1:], axis=1)
    return labels - sampled / size


def _pearson_tail(z: float, skew: float) -> float:
    if skew < 0.01:  # The normal tail is then the longer one.
        return float(ndtr(-z))
    shape = 4 / skew**2
    return float(gammaincc(shape, max(shape + z * math.sqrt(shape), 0)))
