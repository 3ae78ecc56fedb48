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
from ablatio.method.studies.changes.features import Features, Floats, Keys
from ablatio.method.studies.changes.trait_test import Stratum

_TINY = 1e-9


class WordingResult(NamedTuple):
    p: float
    distance: float
    """Less what chance alone gives, so it may be below 0."""


@lru_cache(maxsize=4096)
def test_wording(strata: tuple[Stratum, ...]) -> WordingResult:
    sizes = [(len(s.sample), len(s.sample) + len(s.controls)) for s in strata]
    ways = math.prod(math.comb(size, sampled) for sampled, size in sizes)
    exact = len(strata) == 1 and ways <= policy.PERMUTATIONS
    labels = np.hstack([_labels(*size, seed, exact) for seed, size in enumerate(sizes)])
    products = _centred_products(strata)
    np.fill_diagonal(products, 0)  # A reply's likeness to itself is only noise.
    values = ((labels @ products) * labels).sum(axis=1)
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
        replies = [features for s in strata for features in (*s.sample, *s.controls)]
        matrix, terms = _matrix(replies)
        weights = np.concatenate(
            [_labels(len(s.sample), len(s.sample + s.controls))[0] for s in strata]
        )
        direction = matrix.T @ weights
        self._direction = dict(zip(terms.tolist(), direction.tolist(), strict=True))
        products = _centred_products(strata)
        own_part = np.diag(products) * weights
        scores, left_out = matrix @ direction, products @ weights - own_part
        self._scales: list[tuple[float, float]] = []
        self.sample: list[Floats] = []
        self.controls: list[Floats] = []
        start = 0
        for stratum in strata:
            middle = start + len(stratum.sample)
            end = middle + len(stratum.controls)
            usual = left_out[middle:end]
            spread = max(float(usual.std()), 0.05 * float(np.abs(left_out).max()), _TINY)
            self._scales.append((float(scores[start:end].mean() + usual.mean()), spread))
            self.sample.append((left_out[start:middle] - usual.mean()) / spread)
            self.controls.append((usual - usual.mean()) / spread)
            start = end

    def score(self, stratum: int, features: Features) -> float:
        parts = map(self._direction.get, features.terms.tolist(), itertools.repeat(0.0))
        centre, spread = self._scales[stratum]
        return (float(np.fromiter(parts, float) @ features.weights) - centre) / spread


def distance(one: Features, other: Features) -> float:
    """1 − cosine."""
    _, here, there = np.intersect1d(one.terms, other.terms, return_indices=True)
    return max(0.0, round(1 - float(one.weights[here] @ other.weights[there]), 9))


def _matrix(replies: Sequence[Features]) -> tuple["csr_array[np.float64]", Keys]:
    terms, columns = np.unique(np.concatenate([r.terms for r in replies]), return_inverse=True)
    starts = np.cumsum([0, *(len(reply.terms) for reply in replies)])
    return csr_array((np.concatenate([r.weights for r in replies]), columns, starts)), terms


def _centred_products(strata: Sequence[Stratum]) -> Floats:
    """The dot products of all replies, after taking from each the mean of its scenario."""
    matrix, _ = _matrix([features for s in strata for features in (*s.sample, *s.controls)])
    dense = matrix.astype(np.float32).toarray()
    start = 0
    for stratum in strata:
        end = start + len(stratum.sample) + len(stratum.controls)
        dense[start:end] -= dense[start:end].mean(axis=0)
        start = end
    products: Floats = (dense @ dense.T).astype(float).round(6)
    return products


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
