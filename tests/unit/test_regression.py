import pytest

from ablatio.method.evidence import Reply
from ablatio.method.studies.allowance import allowance
from ablatio.method.studies.check.blame import check, first_calls
from benchmarks.planted.runs import edit_of, run

RETURNS, STORY, LOGO = "Returns take 30 days.", "We began in a garage.", "The logo is blue."
OLD = [RETURNS, STORY, LOGO]
CASE = {"segments": [], "scenarios": ["Can I return it?", "Hello"]}


def checked(new, missing=None, **changes):
    experiment = edit_of(CASE, new, OLD, **changes)

    def answer(call):
        system = experiment.system_prompt(call.model, call.condition)
        obeys = RETURNS in system and not system.rsplit("<!--", 1)[0].strip().endswith(RETURNS)
        text = f"You have {30 if obeys else 90} days." if call.scenario == "T1" else "Hi."
        text += " Order code 77." * ("Quote" in system)
        return Reply(call.scenario, call.repeat, text, missing=missing)

    assert len(first_calls(experiment)) == allowance(experiment).first
    return run(experiment, check, answer)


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
    outcome = checked(new).outcome
    assert {(change.segment_text, change.edit) for change in outcome.changes} == blamed
    assert outcome.conclusive


def test_a_move_is_named():
    experiment = edit_of(CASE, [STORY, LOGO, RETURNS], OLD)

    def answer(call):
        system = experiment.system_prompt(call.model, call.condition)
        days = 30 if system.index(RETURNS) < system.index(STORY) else 90
        return Reply(call.scenario, call.repeat, f"You have {days} days.")

    (change,) = run(experiment, check, answer).outcome.changes
    assert (change.segment_text, change.edit) == (RETURNS, "moved")
    assert change.summary == "30 days became 90 days"


def test_an_unchanged_prompt_costs_one_call():
    done = checked(OLD)
    assert (done.calls, done.outcome.changes, done.outcome.conclusive) == (1, [], True)


def test_missing_evidence_is_no_pass():
    assert not checked([RETURNS, LOGO], missing="failed").outcome.conclusive
    assert not checked([STORY], max_calls=1).outcome.conclusive
