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


def test_rewording_and_missing_replies_are_no_leads():
    assert summaries("Send it back in 30 days.", "You have 30 days to return it.") == []
    assert summaries("30 days.", Reply("T1", missing="cut_off")) == []


def test_leads_are_bounded():
    full, ablated = (
        [Reply(f"T{n}", text=f"It takes {n + more} days.") for n in range(20)] for more in (0, 50)
    )
    assert len(find_leads(experiment_for(CASE), full, ablated)) == MAX_LEADS
