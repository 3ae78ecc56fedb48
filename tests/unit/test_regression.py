import random

import pytest

from ablatio.method.evidence import Reply
from ablatio.method.studies import study_of
from benchmarks.planted.runs import edit_of, run

RETURNS, STORY, LOGO = "Returns take 30 days.", "We began in a garage.", "The logo is blue."
OLD = [RETURNS, STORY, LOGO]
CASE = {"segments": [], "scenarios": ["Can I return it?", "Hello"]}


def shop(system, scenario):
    text = f"You have {30 if RETURNS in system else 90} days." if scenario == "T1" else "Hi."
    return text + " Order code 77." * ("Quote" in system)


def checked(new, reply=shop, missing=None, old=OLD, **changes):
    experiment = edit_of(CASE, new, old, **changes)

    def answer(call):
        text = reply(call.request.system.text, call.scenario)
        return Reply(call.scenario, call.repeat, text, missing=missing)

    done = run(experiment, answer)
    assert len(done.rounds[0]) == study_of(experiment).allowance().first
    return done


@pytest.mark.parametrize(
    ("new", "blamed"),
    [
        ([STORY], {(RETURNS, "deleted")}),
        (["Returns take 90 days.", LOGO, "We like soup."], {(RETURNS, "reworded")}),
        ([RETURNS, LOGO, "Quote the code."], {("Quote the code.", "added")}),
        ([STORY, LOGO, "Quote the code."], {(RETURNS, "deleted"), ("Quote the code.", "added")}),
        ([RETURNS, LOGO], set()),
    ],
)
def test_only_the_edits_at_fault_are_named(new, blamed):
    check = checked(new).results.check
    assert {(change.segment_text, change.edit) for change in check.changes} == blamed
    assert check.conclusive
    assert (check.sensitivity is None) == bool(blamed)


def test_a_move_is_named():
    def reply(system, scenario):
        return f"You have {30 if system.index(RETURNS) < system.index(STORY) else 90} days."

    (change,) = checked([STORY, LOGO, RETURNS], reply).results.check.changes
    assert (change.segment_text, change.edit) == (RETURNS, "moved")
    assert change.summary == "30 days became 90 days"


@pytest.mark.parametrize(
    ("before", "after"), [("-18 °C", "18 °C"), ("£40", "$40"), ("15%", "15"), ("< 20", "> 20")]
)
def test_a_change_of_sign_or_unit_is_a_change(before, after):
    def reply(system, scenario):
        return f"Make it {before if LOGO in system else after}." if scenario == "T1" else "Hi."

    (change,) = checked([RETURNS, STORY], reply).results.check.changes
    assert change.summary == f"{before} became {after}"


def test_a_change_in_three_replies_of_ten_is_seen():
    dice = random.Random(1)

    def reply(system, scenario):
        slips = LOGO not in system and dice.random() < 0.3
        return dice.choice(["Sure.", "Of course.", "Gladly."]) + " Cheers, mate." * slips

    (change,) = checked([RETURNS, STORY], reply).results.check.changes
    assert change.segment_text == LOGO
    assert 0 < change.counts[0].hits < change.counts[0].replies


def test_a_deeper_check_states_a_finer_sensitivity():
    depths = ("quick", "standard", "thorough")
    found = [checked([RETURNS, LOGO], depth=depth).results.check.sensitivity for depth in depths]
    assert found[0].all_scenarios > found[1].all_scenarios > found[2].all_scenarios


def test_an_unchanged_prompt_costs_one_call():
    done = checked(OLD)
    assert (done.calls, done.results.check.changes, done.results.check.conclusive) == (1, [], True)


def test_missing_evidence_is_no_pass():
    assert not checked([RETURNS, LOGO], missing="failed").results.check.conclusive
    assert not checked([RETURNS, LOGO], lambda *_: " ").results.check.conclusive
    assert not checked([STORY], max_calls=1).results.check.conclusive
