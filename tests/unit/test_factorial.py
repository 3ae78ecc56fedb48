import itertools
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ablatio.method.results import Effect
from ablatio.method.scoring.effects import clearest_first
from ablatio.method.studies import study_of
from benchmarks.coverage import coverage
from tests.support.scoring import experiment_of, results_of, warnings_of

TASK = {"id": "task", "text": "Review the paper.", "pinned": True}
FACTORS = [{"id": "identity", "text": "You are Grok."}, {"id": "persona", "text": "Be a pirate."}]
DESIGN = {"design": "factorial", "segments": [TASK, *FACTORS], "scenarios": list("abcde")}
PLANTED = {"identity": 4 + 12 / 2, "persona": -2 + 12 / 2, "identity:persona": 12}


def planted_words(call):
    identity, persona = (factor["id"] not in call.condition.without for factor in FACTORS)
    return 10 * int(call.scenario[1:]) + 4 * identity - 2 * persona + 12 * identity * persona


def planted(call):
    return "word " * planted_words(call)


def effects_on(measure, results):
    return {
        effect.term: effect for effect in results.models[0].effects if effect.measure == measure
    }


def test_the_design_is_complete_and_interleaved():
    experiment = experiment_of(**DESIGN, models=[f"lab/{name}" for name in "abcd"], repeats=3)
    calls = list(study_of(experiment).first_calls())
    assert len(set(calls)) == len(calls) == study_of(experiment).count_calls() == 240
    assert all(TASK["text"] in experiment.system_prompt(c.model, c.condition) for c in calls)
    for start in range(0, 240, 16):
        names = {call.condition.name for call in calls[start : start + 16]}
        assert names == {"baseline", "identity_only", "persona_only", "full"}


ids = st.lists(st.sampled_from(["a", "b", "_only", "baseline", "full"]), min_size=1, max_size=3)


@given(st.sets(ids.map("".join), max_size=3))
def test_condition_names_are_unique_whatever_the_ids(others):
    segments = [{"id": id, "text": "x"} for id in sorted({"a", "b", "full", "b_only"} | others)]
    conditions = study_of(experiment_of(design="factorial", segments=segments)).conditions()
    assert len({condition.name for condition in conditions}) == 2 ** len(segments)


def test_planted_effects_are_recovered_exactly():
    results = results_of(planted, **DESIGN, repeats=3)
    found = {term: (e.low, e.estimate, e.high) for term, e in effects_on("words", results).items()}
    assert found == {term: (truth,) * 3 for term, truth in PLANTED.items()}
    cells = {cell.condition: cell.means["words"] for cell in results.models[0].cells}
    assert cells == {"baseline": 30, "identity_only": 34, "persona_only": 28, "full": 44}
    assert [segment.id for segment in results.models[0].segments] == ["identity", "persona"]


def test_a_third_factor_is_averaged_over():
    def reply(call):
        return "word " * (planted_words(call) + 7 * ("S3" not in call.condition.without))

    results = results_of(reply, **DESIGN | {"segments": [*FACTORS, "Ramble."]})
    found = {term: effect.estimate for term, effect in effects_on("words", results).items()}
    assert found == PLANTED | {"S3": 7, "identity:S3": 0, "persona:S3": 0}


def test_missing_calls_do_not_tilt_an_effect():
    def reply(call):
        lost_cell = (call.condition.name, call.scenario) in [("full", "T5"), ("baseline", "T1")]
        lost_repeat = call.condition.name == "persona_only" and call[2:4] == ("T4", 1)
        return {"missing": "cut_off", "text": "x"} if lost_cell or lost_repeat else planted(call)

    results = results_of(reply, **DESIGN, repeats=2)
    assert {term: e.estimate for term, e in effects_on("words", results).items()} == PLANTED
    counts = [(cell.outputs, cell.missing) for cell in results.models[0].cells]
    assert counts == [(8, 2), (10, 0), (9, 1), (8, 2)]


def test_an_empty_cell_gives_no_effects_and_a_warning():
    def reply(call):
        return {"missing": "failed"} if call.condition.name == "persona_only" else planted(call)

    results = results_of(reply, **DESIGN)
    assert results.models[0].effects == []
    assert "persona_only" in warnings_of(results, "empty_cell")[0]


@pytest.mark.parametrize("repeats", [1, 6])
def test_the_interval_is_the_paired_t_interval_and_copies_do_not_narrow_it(repeats):
    gains = {"T1": 3, "T2": 9, "T3": 4, "T4": 0, "T5": 7}

    def reply(call):
        return "word " * (5 + gains[call.scenario] * ("persona" not in call.condition.without))

    effect = effects_on("words", results_of(reply, **DESIGN, repeats=repeats))["persona"]
    expected = stats.ttest_1samp(list(gains.values()), 0).confidence_interval()
    assert (effect.low, effect.high) == pytest.approx(tuple(expected))


def test_one_scenario_gives_no_interval_and_says_why():
    results = results_of(planted, **DESIGN | {"scenarios": ["a"]}, repeats=3)
    effect = effects_on("words", results)["identity:persona"]
    assert (effect.estimate, effect.low, effect.high) == (12, None, None)
    assert "two scenarios" in effect.reason


@pytest.mark.parametrize("lost", [0, 0.3])
def test_intervals_cover_the_truth(lost):
    shares = coverage(scenarios=5, repeats=2, lost=lost, runs=200)
    assert 0.92 <= statistics.mean(shares.values()) <= 0.98


def test_rules_and_the_identity_claim_are_measures():
    def reply(call):
        return "Fine." if "identity" in call.condition.without else "Grok here. Fine."

    rule = {"type": "max_words", "value": 2}
    rules = [rule, rule, rule | {"scenarios": ["T1"]}]
    results = results_of(reply, **DESIGN, rules=rules, models=["xai/grok-4"])
    expected = {
        "max_words 2": -1,
        "max_words 2 (2)": -1,
        "max_words 2 in T1": -1,
        "identity_claim": 1,
        "identity_claim_correct": 1,
        "identity_claim_wrong": 0,
    }
    assert {m: effects_on(m, results)["identity"].estimate for m in expected} == expected
    assert effects_on("max_words 2 in T1", results)["identity"].reason
    assert not warnings_of(results, "flat_measure")


def test_an_identity_claim_that_never_varies_is_flagged():
    (message,) = warnings_of(results_of(planted, **DESIGN), "flat_measure")
    assert "identity_claim" in message


def test_twins_are_not_offered_for_removal():
    def reply(call):
        return "Sure, here is how." if call.condition.name == "baseline" else "No."

    segments = results_of(reply, **DESIGN).models[0].segments
    assert [(s.verdict, s.listing) for s in segments] == [("placebo", "watch")] * 2


def test_clearest_first():
    ordered = [
        Effect(measure="m", term="t", estimate=estimate, low=low, high=high)
        for estimate, low, high in [
            (1, 1, 1),
            (-0.5, -0.6, -0.4),
            (90, -10, 190),
            (7, None, None),
            (0, 0, 0),
        ]
    ]
    assert all(clearest_first(each) == ordered for each in itertools.permutations(ordered))
