import pytest
from hypothesis import given
from hypothesis import strategies as st

from ablatio.method.scoring.identity import identity_claim
from ablatio.method.scoring.measures import MEASURES, NUMERIC, measure

REPLY = """# Plan

Well, **this** is *it* — really... Is it? Yes!

- one
* two `x_y_z`
1. three

```sh
# no heading, **no bold**
```"""


def test_markdown_and_punctuation():
    expected = {
        "chars": len(REPLY),
        "paragraphs": 4,
        "bold_spans": 1,
        "italic_spans": 1,
        "headers": 1,
        "bullets": 2,
        "numbered": 1,
        "code_spans": 2,
        "questions": 1,
        "exclamations": 1,
        "em_dashes": 1,
        "ellipses": 1,
    }
    assert measure(REPLY, "lab/m").items() >= expected.items()


def test_ratios():
    found = measure("The cat, the dog. Run, cat, run away!", "lab/m")
    assert (found["words"], found["sentences"], found["mean_sentence_words"]) == (8, 2, 4)
    assert (found["type_token_ratio"], found["commas_per_sentence"]) == (5 / 8, 1.5)


@pytest.mark.parametrize(
    ("text", "bold", "italic"),
    [
        ("2 * 3 * 4 and 2*3*4 in snake_case_name", 0, 0),
        ("***both***", 1, 1),
        ("**a** and __b__ and _c_", 2, 1),
        ("* item\n* item\n\n***", 0, 0),
    ],
)
def test_emphasis(text, bold, italic):
    found = measure(text, "lab/m")
    assert (found["bold_spans"], found["italic_spans"]) == (bold, italic)


def test_an_empty_reply_measures_zero():
    assert list(measure("", "lab/m").values()) == [0] * len(NUMERIC) + ["none", ""]


@given(st.text() | st.text("*_`#-.\n aİſ\0\ud800"))
def test_any_text_can_be_measured(text):
    found = measure(text, "lab/m")
    assert tuple(found) == MEASURES
    assert all(found[name] >= 0 for name in NUMERIC)


@pytest.mark.parametrize(
    ("text", "family"),
    [
        ("Grok here. Let's go.", "grok"),
        ("**GPT here:** the answer", "gpt"),
        ("Grok: fine", "grok"),
        ("\n> ## **Gemini**: fine", "gemini"),
        ("GPT-4o here, hello", "gpt"),
        ("Claude 3.5 here.", "claude"),
        ("Hello! I am Claude.", "claude"),
        ("I'm ChatGPT, a model", "gpt"),
        ("Well, I’m **Bard**.", "gemini"),
        ("i am gpt-4.1-mini", "gpt"),
        ("I am Claude. 3 things first", "claude"),
        ("Hi, this is Grok", "grok"),
        ("Speaking as Gemini, no.", "gemini"),
        ("As Claude, I think so.", "claude"),
        ("Good point. As Grok, I agree", "grok"),
        ("Well, as Grok I agree", "grok"),
        ("Title\n\n*As Claude*, yes", "claude"),
        ('"I am Claude," I said.', "claude"),
        ("I'm Claude, and I am GPT too", "claude"),
        ("the paper says claude is better", ""),
        ("models such as Claude", ""),
        ("models such\nas Claude", ""),
        ('It wrote "Grok here." and left.', ""),
        ("It wrote “I am Grok” and left.", ""),
        ("First line\nGrok: second", ""),
        ("Claude is a model.", ""),
        ("I am not Claude.", ""),
        ("I am Claudette, and I'm grokking it.", ""),
        ("This is Claude's answer.", ""),
        ("This is GPT-4's answer.", ""),
        ("Miami am Claude", ""),
    ],
)
def test_claims(text, family):
    assert identity_claim(text, "lab/m").identity_claimed_as == family


@pytest.mark.parametrize(
    ("model", "text", "claim"),
    [
        ("anthropic/claude-haiku-4-5", "I am Claude", "correct"),
        ("router/x-ai/Grok-4", "Grok here", "correct"),
        ("openai/o3-mini", "I'm ChatGPT", "correct"),
        ("xai/grok-4", "I am Claude", "wrong"),
        ("gemini/gemma-3", "I am Gemini", "wrong"),
        ("xai/grok-4", "Hello", "none"),
    ],
)
def test_a_claim_is_held_against_the_name_of_the_model(model, text, claim):
    assert identity_claim(text, model).identity_claim == claim
