"""The reading layer: further views of the figures, which change no verdict."""

from collections.abc import Sequence
from typing import Literal

from ablatio.method.results import Direction, SegmentResult, Stats
from ablatio.method.scoring.verdicts import mean_and_deviation, mean_of, settled

AxisName = Literal["struct", "behav", "sem"]
AXES: tuple[AxisName, ...] = ("struct", "behav", "sem")


def direction_of(struct: float | None, behav: float | None) -> Direction:
    """From the two axes' mean signed deltas, full less ablated."""
    signed = mean_of([struct, behav])
    if signed is None:
        return "non-measurable"
    if abs(settled(signed)) <= 0.10:
        return "neutral"
    return "carries" if signed > 0 else "harms"


def carrier_axis(segment: SegmentResult) -> AxisName:
    applicable = [axis for axis in AXES if getattr(segment, axis) is not None]
    return max(applicable, key=lambda axis: settled(getattr(segment, axis)))


def add_stats(segments: Sequence[SegmentResult]) -> None:
    """Place each segment among the others of its model. Those without figures take no part."""
    scored = [(s, s.impact) for s in segments if s.impact is not None]
    if not scored:
        return
    impacts = [impact for _, impact in scored]
    mean, deviation = mean_and_deviation(impacts)
    lowest, highest = min(impacts), max(impacts)
    descending = sorted(map(settled, impacts), reverse=True)
    for segment, impact in scored:
        segment.stats = Stats(
            z=(impact - mean) / deviation if deviation else 0.0,
            minmax=(impact - lowest) / (highest - lowest) if deviation else 0.0,
            rank=descending.index(settled(impact)) + 1,
            snr=impact / ((segment.variance or 0.0) + 0.05),
            carrier_axis=carrier_axis(segment),
        )
