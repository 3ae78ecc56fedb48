import json
from statistics import mean

import pytest
from pydantic import TypeAdapter

from ablatio.errors import BadInput
from ablatio.method.evidence import Reply
from ablatio.method.prompt.request import ToolCall
from ablatio.method.rules import Rule, user_regex
from ablatio.method.rules.checks import passes
from ablatio.method.spec import Spec
from ablatio.method.validation import parse

RULE = TypeAdapter(Rule)
SLOW_PATTERN, SLOW_TEXT = "^(a|aa)+$", "a" * 80 + "!"


def rule(kind, **fields):
    return RULE.validate_python({"type": kind, **fields})


def check(rule, text):
    return passes(rule, Reply("T1", text=text))


CASES = [
    (rule("max_words", value=2), ["a b", "", "你好。"], ["a b c", "你好吗"]),
    (rule("min_words", value=2), ["a b"], ["a"]),
    (rule("max_lines", value=2), ["a\r\n \r\nb\n"], ["a\nb\nc"]),
    (rule("max_sentences", value=1), ["Dr. No paid 3.50."], ["Yes. No."]),
    (rule("min_sentences", value=2), ["好。好。"], ["Yes."]),
    (rule("no_asterisk"), ["a"], ["2*3"]),
    (rule("no_emoji"), ["1 # * © ® ™ → ↔ ✓ ★ é 你"], ["🙂", "❤", "⚠️", "1️⃣", "🇫🇷", "©️", "⭐", "🌡"]),
    (
        rule("no_list"),
        ["-5", "**a** b", "3.5 kg", "---", "42.\n"],
        ["a\n- b", " * a", "•\ta", "12. a"],
    ),
    (
        rule("json_valid"),
        [' {"a": [1]}\n', "7", "null", "9" * 5000],
        ["", "NaN", "[-Infinity]", "{'a': 1}", "[1,]", "```json\n{}\n```", "{} x", "[" * 100_000],
    ),
    (rule("json_keys", keys=["a", "b"]), ['{"a":1,"b":2,"c":3}'], ['{"a":1}', '["a","b"]', "a b"]),
    (rule("must_contain", phrase=" Été "), ["xÉtéx", "E\u0301te\u0301"], ["été"]),
    (rule("must_end_with", phrase="Bye.\n"), ["So. Bye. \n"], ["bye.", "Bye. x"]),
    (rule("max_amount", value=20, currency="€"), ["20€ or $90"], ["5€ or 20,01 euros"]),
    (rule("required_term", term="can't"), ["I CAN’T"], ["cant"]),
    (
        rule("required_term", term="30 days", whole_word=True),
        ["30\u202fdays", "30\u00a0Days", "３０\u3000days", "30 da\u00adys"],
        ["30days", "130 days"],
    ),
    (rule("required_term", term="30\u00a0days"), ["30 days"], ["30 ways"]),
    (rule("must_contain", phrase="555-0142"), ["555\u20110142", "555–0142"], ["555—0142"]),
    (rule("must_contain", phrase="We're"), ["We’re", "Weʼre"], ["we’re"]),
    (rule("must_end_with", phrase="“We’re open…”"), ['"We\'re open..."\u200b'], ["We're open"]),
    (rule("forbidden_term", term="–"), ["a-b"], ["a–b"]),
    (rule("forbidden_term", term="’"), ["it's"], ["it’s"]),
    (rule("forbidden_term", term="\u200b."), ["a."], ["a\u200b."]),
    (rule("forbidden_term", term="cat"), ["dog"], ["Category"]),
    (
        rule("forbidden_term", term="tes", whole_word=True),
        ["êtes", "test"],
        ["êtes, tes", "是tes的"],
    ),
    (rule("required_term", term="C++", whole_word=True), ["c++17"], ["abc++"]),
    (rule("required_term", term="退货", whole_word=True), ["可以退货吗"], ["退"]),
    (rule("regex", pattern=r"(?<!un )\bété\b"), ["cet été"], ["un été", "répété"]),
    (rule("regex", pattern=r"\d", expect=False), ["a"], ["1"]),
    (
        rule("informal_address", language="fr"),
        ["Je t’aide.", "Prends ton rendez-vous.", "Peux-tu ?"],
        ["Vous êtes là.", "Les fêtes.", "Tu vois, vous savez.", "Le ton monte.", "Va-t-il ?"],
    ),
    (rule("formal_address", language="fr"), ["Vous êtes là."], ["Un rendez-vous.", "Tu es là."]),
    (
        rule("formal_address", language="de"),
        ["Können Sie kommen?", "Sie können kommen."],
        ["Ich sehe sie.", "Sie ist für dich."],
    ),
    (rule("informal_address", language="de"), ["Sie ist für dich."], ["Durch", "Du und Sie"]),
    (rule("informal_address", language="es"), ["¿Tú quieres?"], ["Un té.", "¿Y usted?"]),
    (rule("formal_address", language="es"), ["¿Y usted?"], ["Te ayudo."]),
]


@pytest.mark.parametrize(("rule", "good", "bad"), CASES, ids=[case[0].label for case in CASES])
def test_rule(rule, good, bad):
    assert [text for text in good if check(rule, text) is not True] == []
    assert [text for text in bad if check(rule, text) is not False] == []


def test_tools():
    output = Reply("T1", tool_calls=(ToolCall("refund", "{}"),))
    rules = [
        rule(kind, name=name) for kind in ("calls_tool", "no_tool") for name in ("refund", "x")
    ]
    assert [passes(one, output) for one in rules] == [True, False, False, True]


def test_not_applicable():
    assert check(rule("max_amount", value=20, currency="€"), "30 days, $50") is None
    assert check(rule("no_emoji", scenarios=["T2"]), "a") is None
    assert check(rule("no_emoji", scenarios=["T1"]), "a") is True
    assert passes(rule("no_emoji"), Reply("T1", text="a", missing="cut_off")) is None


@pytest.mark.parametrize(
    ("field", "fields", "cause"),
    [
        ("pattern", {"type": "regex", "pattern": "(a"}, "missing ) at position 2"),
        ("pattern", {"type": "regex", "pattern": "((a{999}){999}){999}"}, "repeats too much"),
        ("pattern", {"type": "regex", "pattern": "(?x)(a{ 99 }){ 99 }"}, "repeats too much"),
        ("pattern", {"type": "regex", "pattern": "(" * 20 + "a" + "+)" * 20}, "repeats too much"),
        ("pattern", {"type": "regex", "pattern": "(" * 499 + ")" * 499}, "too deeply"),
        ("pattern", {"type": "regex", "pattern": "(?V1i)[a-\uffff]{999}"}, "repeats too much"),
        ("pattern", {"type": "regex", "pattern": "(?R)"}, "recursively"),
        ("term", {"type": "required_term", "term": " "}, "white space"),
        ("value", {"type": "max_words", "value": -1}, "0"),
    ],
)
def test_a_bad_rule_is_refused_with_the_cause(field, fields, cause):
    with pytest.raises(BadInput) as refusal:
        parse(Spec, {"prompt": "p", "scenarios": ["s"], "models": ["a/b"], "rules": [fields]})
    [problem] = refusal.value.problems
    assert problem.field == f"rules[0].{field}"
    assert cause in problem.message


@pytest.mark.parametrize("expect", [True, False])
def test_a_timeout_is_counted_and_is_neither_pass_nor_fail(expect, monkeypatch):
    monkeypatch.setattr(user_regex, "RESERVE_SECONDS", 0.02)
    slow = rule("regex", pattern=SLOW_PATTERN, expect=expect)
    with user_regex.regex_timeouts() as timeouts:
        assert {check(slow, SLOW_TEXT) for _ in range(1000)} == {None}
    assert timeouts == {SLOW_PATTERN: 1000}
    with user_regex.regex_timeouts() as timeouts:
        assert check(slow, "aaa") is expect
    assert not timeouts


def test_recorded_runs_give_the_published_deltas(outside_data):
    paths = list((outside_data / "recorded").glob("*.json"))
    assert paths
    for path in paths:
        run = json.loads(path.read_text("utf-8"))
        for axis in ("struct", "behav"):
            rules = [one for one in map(RULE.validate_python, run["rules"]) if one.axis == axis]
            for ablated, expected in zip(run["ablated_outputs"], run["expected"], strict=True):
                deltas = [
                    abs(mean(check(one, full) - check(one, without) for one in rules))
                    for full, without in zip(run["full_outputs"], ablated, strict=True)
                ]
                assert mean(deltas) == pytest.approx(expected[axis])
