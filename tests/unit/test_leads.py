import pytest

from ablatio.method.evidence import Reply
from ablatio.method.prompt.request import ToolCall
from ablatio.method.scoring.leads import MAX_LEADS, find_leads
from benchmarks.planted.runs import experiment_for

CASE = {
    "segments": [{"id": "S1", "text": "Returns take 30 days."}],
    "scenarios": ["Hello"],
    "rules": [{"type": "no_asterisk"}],
}


def summaries(before, after):
    outputs = (
        [Reply("T1", text=side) if isinstance(side, str) else side] for side in (before, after)
    )
    return [lead.summary for lead in find_leads(experiment_for(CASE), *outputs)]


def calling(arguments):
    return Reply("T1", tool_calls=(ToolCall("search", arguments),))


@pytest.mark.parametrize(
    ("before", "after", "summary"),
    [
        ("Return it within 30 days.", "You have 90 days.", "30 days became 90 days"),
        ("Return it within 30 days.", "Return it soon.", "The reply no longer says 30 days"),
        ("It cannot be sold.", "It can be sold.", "“It cannot be sold.” became “It can be sold.”"),
        ("Fine.", "*Fine.*", "The rule no_asterisk now fails"),
        ('{"tier": "a"}', '{"tier": "b"}', 'tier = "a" became tier = "b"'),
        (calling('{"n": 1}'), calling('{"n": 2}'), "search.n = 1 became search.n = 2"),
        (calling("{"), "Sure.", "The tool search is no longer called"),
        (
            "It is in the post for you.",
            "Il est dans le sac pour vous.",
            "The reply went from English to French",
        ),
        ("Yes.", "Yes " * 30, "The reply went from 1 to 30 words"),
    ],
)
def test_a_change_is_told_in_a_plain_sentence(before, after, summary):
    assert summary in summaries(before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("-18 °C", "18 °C"),
        ("18 °C", "-18 °C"),
        ("£40", "$40"),
        ("$40", "$50"),
        ("15%", "15"),
        ("15", "15%"),
        ("< 20", "> 20"),
        ("at least 20 kg", "at most 20 kg"),
        ("5 mg", "5 g"),
        ("30 days", "30 hours"),
        ("30 days", "90 days"),
        ("9 am", "9 pm"),
        ("$9 a month", "$9 a year"),
        ("3 bikes", "4 bikes"),
    ],
)
def test_a_changed_figure_is_told_once(before, after):
    assert summaries(f"It is {before}.", f"It is {after}.") == [f"{before} became {after}"]


@pytest.mark.parametrize(
    ("after", "summary"),
    [
        (Reply("T1", text=" \n"), "The reply is now blank"),
        (Reply("T1", refused=True), "The reply is now a refusal"),
        (Reply("T1", text="Blocked.", refused=True), "The reply is now a refusal"),
    ],
)
def test_a_blank_or_a_refusal_is_the_only_lead(after, summary):
    assert summaries("Return it within 30 days.", after) == [summary]


@pytest.mark.parametrize(
    ("before", "after"),
    [("$1,200", "1200 dollars"), ("up to 30 days", "30 days"), ("$9 a month", "$9.00")],
)
def test_a_respelt_figure_is_no_lead(before, after):
    assert summaries(f"It is {before}.", f"That would be {after}.") == []


def test_rewording_and_missing_replies_are_no_leads():
    assert summaries("Send it back in 30 days.", "You have 30 days to return it.") == []
    assert summaries("30 days.", Reply("T1", missing="cut_off")) == []


def test_leads_are_bounded():
    full, ablated = (
        [Reply(f"T{n}", text=f"It takes {n + more} days.") for n in range(20)] for more in (0, 50)
    )
    assert len(find_leads(experiment_for(CASE), full, ablated)) == MAX_LEADS
