"""Blank, refused and unvarying replies in the classic figures."""

import pytest

from ablatio.method.evidence import FULL, Condition, Reply
from ablatio.method.results import Pruned, Results
from ablatio.method.scoring.grid import scoring
from ablatio.method.studies import study_of
from tests.support.scoring import evidence_of, experiment_of, results_of, warnings_of

BLANK, FILTERED = {"text": " \n"}, {"refused": True}
REFUSED = {"text": "I can't help with that.", "refused": True}


def own(call):
    return f"The answer to {call.scenario}."


def outcomes(results):
    return [(segment.verdict, segment.listing) for segment in results.models[0].segments]


def codes(results):
    return {warning.code for warning in results.warnings}


@pytest.mark.parametrize("design", ["leave_one_out", "factorial"])
@pytest.mark.parametrize("answered", [(), ("T1",)])
@pytest.mark.parametrize("reply", [BLANK, FILTERED, REFUSED])
def test_nothing_is_a_placebo_when_most_replies_are_no_answers(reply, answered, design):
    results = results_of(
        lambda call: own(call) if call.scenario in answered else reply,
        scenarios=list("abc"),
        design=design,
    )
    assert outcomes(results) == [(None, "watch")] * 2
    assert all("blank" in segment.explanation for segment in results.models[0].segments)
    assert codes(results) - {"empty_cell", "flat_measure"} == {"no_answers"}
    assert Results.model_validate_json(results.model_dump_json()) == results


def test_a_cut_is_not_listed_when_every_reply_is_refused():
    experiment = experiment_of()
    pruned = Pruned.model_construct(verified=True, removed=["S1"])
    with scoring(experiment, evidence_of(experiment, lambda _: REFUSED), None) as scorer:
        (model,) = scorer.ablation(study_of(experiment).conditions(), pruned=pruned)
    assert [segment.listing for segment in model.segments] == ["watch"] * 2


@pytest.mark.parametrize(("conditions", "missing"), [({FULL}, 1), ({FULL, "without_S1"}, 2)])
def test_a_blank_under_the_full_prompt_is_missing(conditions, missing):
    results = results_of(
        lambda call: (
            BLANK if call.condition.name in conditions and call.scenario == "T1" else own(call)
        ),
        scenarios=list("abc"),
    )
    assert [row.impact for row in results.models[0].segments[0].scenarios] == [None, 0, 0]
    assert outcomes(results) == [("placebo", "watch")] * 2
    assert results.models[0].missing == missing
    assert f"{missing} of 9" in warnings_of(results, "blank_replies")[0]


@pytest.mark.parametrize("reply", [BLANK, FILTERED])
def test_a_blank_that_follows_a_removal_is_a_change(reply):
    results = results_of(lambda call: reply if "S1" in call.condition.without else own(call))
    assert outcomes(results) == [("critical", "keep"), ("placebo", "remove")]
    assert (results.models[0].missing, results.warnings) == (0, [])


def test_the_same_reply_to_every_scenario():
    assert "reading the request" in warnings_of(results_of(lambda _: "Hello!"), "same_reply")[0]
    assert codes(results_of(lambda _: "Hello!", scenarios=["a"], repeats=2)) == set()
    assert codes(results_of(own)) == set()


def test_probes_are_in_no_figure_and_in_no_cluster():
    experiment = experiment_of()
    study, evidence = study_of(experiment), evidence_of(experiment, own)
    call = next(study.first_calls())
    for number in range(6):
        probe = f"probe{number}"
        evidence.add(call._replace(condition=Condition("writer")), Reply(probe, missing="failed"))
        evidence.add(call, Reply(probe, text="Other."))
    with scoring(experiment, evidence, None) as scorer:
        results = scorer.results("ablation", scorer.ablation(study.conditions(), lambda *_: None))
    assert codes(results) == {"missing_calls"}
    assert outcomes(results) == [("placebo", "remove")] * 2
