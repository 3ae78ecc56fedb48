"""How to read a list of effects. The arithmetic is in `factorial`, which is heavy to import."""

import math
from collections.abc import Iterable

from ablatio.method.results import Effect


def is_clear(effect: Effect) -> bool:
    """Whether the 95% interval excludes zero."""
    if effect.low is None or effect.high is None:
        return False
    return effect.low > 0 or effect.high < 0


def clearest_first(effects: Iterable[Effect]) -> list[Effect]:
    """By the estimate's size in interval widths, which is the same in any unit. Effects with no
    interval come next, and those of exactly zero last. Ties keep their order."""
    return sorted(effects, key=_clarity, reverse=True)


def _clarity(effect: Effect) -> float:
    if not effect.estimate:
        return -1.0
    if effect.low is None or effect.high is None:
        return 0.0
    width = effect.high - effect.low
    return abs(effect.estimate) / width if width else math.inf
