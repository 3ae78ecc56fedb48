import json

import pytest

from ablatio.method.scoring.derived import direction_of
from ablatio.method.scoring.verdicts import Aggregate, aggregate, mean_of, verdict_of
from tests.support.scoring import results_of


@pytest.mark.parametrize(
    ("impact", "variance", "activation", "verdict"),
    [
        (0.0999, 0.3, 1, "placebo"),
        (1 - 0.9, 0, 0, "low"),
        (0.5, 0.179, 0.6, "critical"),
        (0.5, 0.18, 0.6, "high"),
        (0.6, 0.149, 0, "critical"),
        (0.4, 0.219, 0.45, "high"),
        (0.45, 0.199, 0, "high"),
        (0.4, 0.22, 0.6, "context"),
        (0.15, 0.1, 0.49, "context"),
        (0.15, 0.25, 0.5, "context"),
        (0.149, 0.3, 0.2, "low"),
        (0.19, 0.1, 0.5, "low"),
        (0.2, 0.1, 0.5, "context"),
    ],
)
def test_thresholds(impact, variance, activation, verdict):
    assert verdict_of(Aggregate(impact, variance, activation)) == verdict


def test_rounding_error_moves_nothing_across_a_threshold():
    assert aggregate([0.7 - 0.4, 0.29]).activation == 0.5
    assert direction_of(0.8 - 0.7, None) == direction_of(0.7 - 0.8, None) == "neutral"


def test_direction():
    assert direction_of(0.3, 0) == "carries"
    assert direction_of(None, -0.15) == "harms"
    assert direction_of(None, None) == "non-measurable"


def test_published_aggregations(outside_data):
    lines = (outside_data / "aggregation.jsonl").read_text().splitlines()
    assert len(lines) == 118
    for row in map(json.loads, lines):
        figures = aggregate([mean_of(deltas) for deltas in row["deltas"]])
        assert figures == pytest.approx([row[name] for name in figures._fields], abs=1e-9)
        assert verdict_of(figures) == row["verdict"]


@pytest.mark.parametrize("name", ["h1-dir", "h3v2-r1-haiku", "h3v2-r2-haiku", "h3v2-r3-sonnet"])
def test_recorded_runs(outside_data, name):
    run = json.loads((outside_data / "recorded" / f"{name}.json").read_text())

    def reply(call):
        without = [run["ablated_outputs"][int(id[1:]) - 1] for id in call.condition.without]
        return [*without, run["full_outputs"]][0][int(call.scenario[1:]) - 1]

    results = results_of(reply, **{key: run[key] for key in ("segments", "scenarios", "rules")})
    for segment, expected in zip(results.models[0].segments, run["expected"], strict=True):
        found = dict(segment) | dict(segment.stats) | {"activation": segment.activation.overall}
        assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)
