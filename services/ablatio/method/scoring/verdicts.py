"""From a segment's impact in each scenario to its verdict."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ablatio.method.results import Verdict

ACTIVE_FROM = 0.30


class Aggregate(NamedTuple):
    impact: float
    variance: float
    """The population standard deviation, under the method's name for it."""
    activation: float


def settled(value: float) -> float:
    """For comparisons: 1 − 0.9 is a hair under 0.10 in floating point, and must not be."""
    return round(value, 10)


def mean_of(values: Iterable[float | None]) -> float | None:
    """The mean of the applicable values, if there are any."""
    applicable = [value for value in values if value is not None]
    return math.fsum(applicable) / len(applicable) if applicable else None


def activation_of(values: Iterable[float | None]) -> float | None:
    return mean_of(settled(value) >= ACTIVE_FROM for value in values if value is not None)


def mean_and_deviation(values: Sequence[float]) -> tuple[float, float]:
    mean = math.fsum(values) / len(values)
    deviation = math.sqrt(math.fsum((value - mean) ** 2 for value in values) / len(values))
    return mean, deviation if settled(deviation) else 0.0


def aggregate(impacts: Sequence[float]) -> Aggregate:
    return Aggregate(*mean_and_deviation(impacts), activation_of(impacts) or 0.0)


def verdict_of(figures: Aggregate) -> Verdict:
    impact, variance, activation = map(settled, figures)
    if impact < 0.10:
        return "placebo"
    if (activation >= 0.60 and impact >= 0.50 and variance < 0.18) or (
        impact >= 0.60 and variance < 0.15
    ):
        return "critical"
    if (activation >= 0.45 and impact >= 0.40 and variance < 0.22) or (
        impact >= 0.45 and variance < 0.20
    ):
        return "high"
    if impact >= 0.15 and (variance >= 0.25 or activation < 0.50):
        return "context"
    return "low" if impact < 0.20 else "context"
