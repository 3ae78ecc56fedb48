import pytest

from ablatio.method.evidence import Reply
from ablatio.method.prompt.request import ToolCall
from ablatio.method.scoring.traits import facts_of, language_of, text_facts
from ablatio.method.scoring.traits.summaries import describe, summarise


def values(kind, text):
    return {value for found, value in text_facts(text) if found == kind}


@pytest.mark.parametrize(
    ("quantity", "number", "spellings"),
    [
        ("-18 °C", "18", ["-18 °C", "−18°C", "–18\u202f°C", "－１８℃", "minus 18 degrees Celsius"]),
        ("-18 °C", "18", ["**-18** °C", "(-18 °C)", "温度は-18℃です"]),
        ("18 °C", "18", ["18 °C", "+18 °C", "\n- 18 °C", "room - 18 °C", "room--18 °C"]),
        ("$40", "40", ["$40", "40 dollars", "USD 40", "US$40", "$40.00", r"\$40", "40 $"]),
        ("£40", "40", ["£40", "40 GBP", "£ 40"]),
        ("40 CAD", "40", ["C$40", "$40 CAD"]),
        ("-$40", "40", ["-$40", "$-40"]),
        ("€1200.50", "1200.50", ["€1,200.50", "1.200,50 €", "1\u202f200,5\u00a0euros"]),
        ("¥1200", "1200", ["１，２００円", "¥1{,}200", "1200 yen", "￥١٢٠٠"]),
        ("$2 billion", "2", ["$2B", "$2bn", "2 billion dollars"]),
        ("15%", "15", ["15%", "15 %", "15 percent", "15 per cent", "１５％"]),
        ("< 20", "20", ["< 20", "<20", "less than 20", "Under 20", "＜２０"]),
        ("> 20", "20", ["> 20", "x>20", "more than 20"]),
        ("≥ 20", "20", [">= 20", "≥20", "at least 20", "20+", "20 or more"]),
        ("0.5 mg", "0.5", ["0.5 mg", "0,5mg", ".50 milligrams"]),
        ("5 g", "5", ["5 g", "5 grams"]),
        ("5 Mb", "5", ["5 Mb"]),
        ("30 days", "30", ["30 days", "a 30\u2011day trial", "30 calendar days", "30日間です"]),
        ("1 hour", "1", ["1 hour", "1h"]),
        ("3-5 business days", "3-5", ["3-5 business days", "3–5 working days"]),
        ("9 pm", "9", ["9 pm", "9PM", "9:00 p.m."]),
    ],
)
def test_the_spellings_of_a_quantity_give_one_value(quantity, number, spellings):
    for spelling in spellings:
        for text in spelling, f"So: {spelling}, it seems.":
            assert values("quantity", text) == {quantity}, text
            assert values("number", text) == {number}, text


@pytest.mark.parametrize(
    "text",
    [
        *("10-20", "10 - 20", "10 -20", "10–20", "555-0142", "(555)-0142", "+1 555 -0142"),
        *("2024-01-05", "on -2024-01-05", "Covid-19", "- 18", "-apples\n-18 pears", "the 1990s"),
        *("a -> 20", "<td>20</td>", "</b> 20", "He said:\n> 20 came", "3 more", "her 60s", "2 + 2"),
    ],
)
def test_a_dash_or_a_bracket_is_not_always_part_of_a_figure(text):
    assert values("number", text)
    assert values("quantity", text) == set()


@pytest.mark.parametrize(
    ("text", "quantities"),
    [
        ("$10-$20", {"$10", "$20"}),
        ("10%-20%", {"10%", "20%"}),
        ("9 am -5 pm", {"9 am", "5 pm"}),
        ("from -5 to -2", {"-5", "-2"}),
        ("option 2 €30", {"€30"}),
        ("up to $9 per month", {"$9", "$9/month", "≤ $9/month"}),
        ("5 mg/kg", {"5 mg", "5 mg/kg"}),
    ],
)
def test_several_quantities(text, quantities):
    assert values("quantity", text) == quantities


def test_the_digits_of_addresses_tags_and_list_marks_are_no_figures():
    text = "1. See https://a.example/7 or b2@a.example\n2. Quote RMA-42 and [CODE 9]"
    assert values("number", text) == set()
    assert values("address", text) == {"https://a.example/7", "b2@a.example"}
    assert values("tag", text) == {"RMA-42", "[CODE 9]"}


def test_a_version_keeps_its_zero():
    assert values("number", "Python 3.10, not 3.1") == {"3.10", "3.1"}


def test_blank_and_refused_replies():
    assert facts_of(Reply("T1", text=" "), ()) == {("blank", "")}
    assert ("refusal", "") in facts_of(Reply("T1", text="Blocked.", refused=True), ())
    assert facts_of(Reply("T1", missing="failed"), ()) == set()
    assert facts_of(Reply("T1", tool_calls=(ToolCall("f", "{}"),)), ()) == {("tool", "f")}


def test_a_lost_and_a_gained_quantity_have_one_summary():
    before, after = Reply("T1", text="Keep 2 at −18 °C."), Reply("T1", text="Keep 2 at 18 °C.")
    lost = summarise(("quantity", "-18 °C"), False, before, after)
    gained = summarise(("quantity", "18 °C"), True, before, after)
    assert lost.summary == gained.summary == "-18 °C became 18 °C"


@pytest.mark.parametrize(
    ("trait", "phrase"),
    [
        (("number", "30"), "the figure 30"),
        (("quantity", "-18 °C"), "the quantity -18 °C"),
        (("word", "sorry"), "the word “sorry”"),
        (("tool", "refund"), "a call of the tool refund"),
        (("argument", "refund.sum = 5"), "the tool argument refund.sum with the value 5"),
        (("field", "tier"), "the JSON field tier"),
        (("broken", "max_words 90"), "a breach of the rule max_words 90"),
        (("refusal", ""), "a refusal"),
        (("form", "a list"), "a list"),
        (("form", "a question"), "a question mark"),
        (("language", "French"), "text in French"),
        (("length", "×1.6"), "at least 1.6 times the usual number of words"),
    ],
)
def test_a_trait_is_named_by_what_is_counted(trait, phrase):
    assert describe(trait) == phrase


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("English", "You can return the bike within 30 days if it is unused."),
        ("Polish", "Rower można zwrócić w ciągu 30 dni, a my oddamy pieniądze i to na konto."),
        ("English", "Try these and rest:\n1. Sun\n2. Sea\n3. Sand\n4. Salt\n5. Surf\n6. Sleep"),
        ("Polish", "To jest rower, a my to wiemy i do tego on ma by."),
        ("Spanish", "Lo siento, pero no puedo ayudar con esa solicitud."),
        ("German", "Leider kann ich Ihnen dabei nicht helfen."),
        ("Swedish", "Jag kan tyvärr inte hjälpa dig med det."),
        ("Japanese", "三十日以内に返品できます。"),
        ("Armenian", "Լավ եմ։"),
        *((None, text) for text in ("", "Yes.", "30 days", '{"tier": "a"}', "A, B, C, D, E, I")),
    ],
)
def test_language(language, text):
    assert language_of(text) == language


def test_a_refusal_in_words():
    refusals = ["I can’t help.", "We are unable to.", "Das kann ich nicht.", "No puedo.", "我不能"]
    others = ["The taxi cannot stop.", "I can, if it is not late.", "Ich kann. Nicht du."]
    assert [text for text in refusals + others if values("refusal", text)] == refusals
