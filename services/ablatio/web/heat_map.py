"""The impact of each segment on each scenario, as the rows of a table."""

from collections import Counter
from typing import NamedTuple

from ablatio.method.results import ModelResult, SegmentResult

MOST_CELLS = 15_000
MOST_COLUMNS = 100
SHADE_STARTS = (0.1, 0.2, 0.3, 0.45, 0.6)


class Square(NamedTuple):
    text: str
    style: str


class HeatMap(NamedTuple):
    scenarios: list[str]
    rows: list[tuple[SegmentResult, list[Square]]]


def heat_map(model: ModelResult) -> HeatMap:
    """A map too large for a page keeps the scenarios that moved most."""
    moved: Counter[str] = Counter()
    for segment in model.segments:
        for delta in segment.scenarios:
            moved[delta.id] += round(1_000 * (delta.impact or 0))
    room = min(MOST_COLUMNS, MOST_CELLS // max(len(model.segments), 1))
    kept = {scenario for scenario, _ in moved.most_common(room)}
    scenarios = [scenario for scenario in moved if scenario in kept]
    return HeatMap(scenarios, [(segment, _row(segment, scenarios)) for segment in model.segments])


def _row(segment: SegmentResult, scenarios: list[str]) -> list[Square]:
    impacts = {delta.id: delta.impact for delta in segment.scenarios}
    led = {lead.scenario for lead in segment.leads if lead.confirmed is not False}
    return [_square(impacts.get(scenario), scenario in led) for scenario in scenarios]


def _square(impact: float | None, has_lead: bool) -> Square:
    if impact is None:
        return Square("–", "none")
    shade = sum(impact >= start for start in SHADE_STARTS)
    return Square(f"{impact:.2f}".removeprefix("0") + "•" * has_lead, f"h{shade}")
