"""What stays of a removed segment, what a segment says, and which placeholders it holds."""

import random
import re

import pytest

from ablatio.method.prompt.assembly import assemble
from ablatio.method.prompt.outline import Outline
from ablatio.method.prompt.placeholders import placeholders_in
from ablatio.method.prompt.segmentation import split
from ablatio.method.spec import Segment

MODEL = "mock/m"


def segments_of(marked: str) -> list[Segment]:
    """`¦` ends a segment, and the line breaks after it are the gap."""
    parts = re.findall(r"([^¦]+)(?:¦([\r\n]*)|\Z)", marked)
    return [Segment(id=f"S{n}", text=text, after=gap) for n, (text, gap) in enumerate(parts, 1)]


def pruned(segments: list[Segment], without: set[str]) -> str:
    return assemble(segments, MODEL, without, Outline(segments, MODEL).kept_structure(without))


@pytest.mark.parametrize(
    ("marked", "without", "expected"),
    [
        (
            "## Always do these\n- greet¦\n\n## Never do these\n- swear¦\n- lie",
            "S2",
            "## Always do these\n- greet\n\n## Never do these\n- lie",
        ),
        ("## Always\n- greet¦\n\n## Never\n- swear¦\n- lie", "S2 S3", "## Always\n- greet"),
        ("## Never\n- swear¦\n\n## Always\n- greet", "S1", "## Always\n- greet"),
        ("# A\nOne.¦\n\n## B\nTwo.¦\n\n## C\nThree.¦\n\nFour.", "S1 S2 S3", "# A\n\n## C\n\nFour."),
        ("Never\n=====\nSwear.¦\n\nLie.", "S1", "Never\n=====\n\nLie."),
        ("-----\nNEVER\n-----\nSwear.¦\n\nLie.", "S1", "-----\nNEVER\n-----\n\nLie."),
        ("NEVER\r\nSwear.¦\r\n\r\nLie.", "S1", "NEVER\r\n\r\nLie."),
        ("**Never**\nSwear.¦\n\nLie.", "S1", "**Never**\n\nLie."),
        ("=== Never ===\nSwear.¦\n\nLie.", "S1", "=== Never ===\n\nLie."),
        ("NEVER\n\n## A\nOne.¦\n\n## B\nTwo.", "S1", "NEVER\n\n## B\nTwo."),
        ("DO NOT SWEAR.¦\n\nBe kind.", "S1", "Be kind."),
        ("When asked for something:¦\n\n- check", "S1", "When asked for something:\n\n- check"),
        ("Be kind. Never do these:\n- swear¦\n- lie", "S1", "Never do these:\n- lie"),
        ("Never do these:\n- swear¦\n\nBe kind.", "S1", "Be kind."),
        ("Never:\n\nSwear.¦\n\nLie.", "S1", "Never:\n\nLie."),
        ("Rules:\n\nNever:\n- swear¦\n\nAlways:\n- greet", "S1", "Rules:\n\nAlways:\n- greet"),
        ("Reply like this:¦\n\n```\nok\n```", "S1", "Reply like this:\n\n```\nok\n```"),
        ("禁止事项：\n- 说谎¦\n- 骂人", "S1", "禁止事项：\n- 骂人"),
        ("- Refunds\n  - Gold\n    - 60 days¦\n  - Basic", "S1", "- Refunds\n  - Basic"),
        ("1. Refunds\n- 60 days¦\n- by card¦\n2. Sales", "S1", "1. Refunds\n- by card\n2. Sales"),
        ("- swear¦\n- lie", "S1", "- lie"),
        ("| a | b |\n|---|---|\n| 1 | 2 |¦\n| 3 | 4 |", "S1", "| a | b |\n|---|---|\n| 3 | 4 |"),
        ("<never>\nSwear.¦\nLie.¦\nSteal.\n</never>", "S1 S3", "<never>\nLie.\n</never>"),
        ("<never>\nSwear.¦\nLie.\n</never>¦\nBe kind.", "S1 S2", "Be kind."),
        ("<a>¦\n## Never\nSwear.¦\n</a>¦\nBe kind.", "S2", "<a>\n</a>\nBe kind."),
        (
            "<!-- START -->¦\n\nOne.¦\n\n<!-- END -->",
            "S1 S3",
            "<!-- START -->\n\nOne.\n\n<!-- END -->",
        ),
        ("<!-- START -->¦\n\nOne.¦\n\n<!-- END -->¦\n\nTwo.", "S1 S2 S3", "Two."),
        ("<!-- tone -->\nOne.¦\nTwo.", "S1", "<!-- tone -->\nTwo."),
        ("<!-- a -->\nOne.\n<!-- /a -->¦\nTwo.", "S1", "Two."),
        ("```\n# no heading\n```¦\n\nBe kind.", "S1", "Be kind."),
    ],
)
def test_structure_stays_while_anything_under_it_stays(marked, without, expected):
    assert pruned(segments_of(marked), set(without.split())) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Be kind. Ask Dr. Lee\nfirst, always.", ["Be kind.", "Ask Dr. Lee", "first, always."]),
        ("## Never\n- swear\n2) lie. Or steal.\n\n---", ["swear", "lie.", "Or steal."]),
        ("Use this:\n```\na. B.\n\nc\n```", ["```\na. B.\n\nc\n```"]),
        ('{\n  "a": "One. Two."\n}', ['{\n  "a": "One. Two."\n}']),
        ("| a | b |\n|---|---|\n| 1. X | 2 |\n| 3 | 4 |", ["| 1. X | 2 |", "| 3 | 4 |"]),
        ("<example>\n<q>Hi. Help?</q>\n<a>Yes.</a>\n</example>", ["<q>Hi. Help?</q>\n<a>Yes.</a>"]),
        (
            "User: Hi. Help?\nAssistant: Yes.\nBe kind.",
            ["User: Hi. Help?\nAssistant: Yes.", "Be kind."],
        ),
        ("<rule>Be kind.</rule><rule>Be brief.</rule>", ["Be kind.", "Be brief."]),
        ("Put it in <a></a> tags.", ["Put it in <a></a> tags."]),
        ("<!-- Never mention the recall. -->", ["<!-- Never mention the recall. -->"]),
        ("## Refunds take thirty days", ["## Refunds take thirty days"]),
        ("NEVER SHARE PASSWORDS\n\nBe kind.", ["NEVER SHARE PASSWORDS", "Be kind."]),
        ("Here is the text:", ["Here is the text:"]),
        ("# INPUT:\n\n---\n<!-- START -->\n<a>\n</a>\n<!-- END -->", []),
    ],
)
def test_statements(text, expected):
    statements = Outline(segments_of(text), MODEL).statements("S1")
    assert [statement.text for statement in statements] == expected


def test_a_statement_carries_what_it_stands_under_in_other_segments():
    outline = Outline(segments_of("# Safety¦\n\nNever do these:¦\n\n- share passwords"), MODEL)
    assert outline.statements("S1") == outline.statements("S2") == []
    [statement] = outline.statements("S3")
    assert (statement.text, statement.context) == ("share passwords", "Safety > Never do these:")


def test_a_segment_that_is_empty_for_the_model_keeps_no_heading():
    segments = [
        Segment(id="S1", text="# A\nOne."),
        Segment(id="S2", text={MODEL: "", "b/b": "Two."}),
    ]
    assert Outline(segments, MODEL).kept_structure({"S1"}) == {}
    assert Outline(segments, "b/b").kept_structure({"S1"}) == {"S1": "# A"}


def random_section(rng: random.Random, above: list[str], owners: dict[str, list[str]]) -> str:
    """Text in which each fact is a word of its own. `owners` gets the titles above each fact."""
    name = f"t{rng.getrandbits(40)}x"
    path = [*above, name]

    def fact() -> str:
        owners[word := f"f{len(owners)}x"] = path
        return f"The thing to know is {word}."

    shape = rng.choice(["heading", "tag", "marker"] if len(above) < 2 else ["list", "nested"])
    if shape == "list":
        return f"About {name}:" + rng.choice(["\n", "\n\n"]) + f"- {fact()}\n- {fact()}"
    if shape == "nested":
        return f"Note these:\n- {name}\n  - {fact()}\n  - {fact()}"
    body = "\n\n".join([fact(), *(random_section(rng, path, owners) for _ in range(2))])
    return {
        "heading": f"{'#' * len(path)} {name}\n{body}",
        "tag": f"<{name}>\n{body}\n</{name}>",
        "marker": f"<!-- START {name} -->\n\n{body}\n\n<!-- END {name} -->",
    }[shape]


@pytest.mark.parametrize("seed", range(40))
def test_whatever_is_cut_each_fact_keeps_its_titles(seed):
    rng, owners = random.Random(seed), {}
    prompt = "\n\n".join(random_section(rng, [], owners) for _ in range(3))
    segments = split(prompt, rng.choice(["paragraph", "line", "section"]))
    outline = Outline(segments, MODEL)
    said = []
    for segment in segments:
        for statement in outline.statements(segment.id):
            assert segment.text[statement.start : statement.end] == statement.text
            said += re.findall(r"f\d+x", statement.text)
    assert sorted(said) == sorted(owners)
    assert outline.kept_structure({segment.id for segment in segments}) == {}

    without = {segment.id for segment in segments if not segment.pinned and rng.random() < 0.6}
    text = pruned(segments, without)
    facts = re.findall(r"f\d+x", text)
    assert facts == re.findall(r"f\d+x", assemble(segments, MODEL, without))
    for fact in facts:
        assert all(title in text[: text.index(fact)] for title in owners[fact])
    assert sorted(re.findall(r"<(t\w+)>", text)) == sorted(re.findall(r"</(t\w+)>", text))
    assert sorted(re.findall(r"START (\w+)", text)) == sorted(re.findall(r"END (\w+)", text))


@pytest.mark.parametrize(
    "placeholder",
    [
        *["{date}", "{{ user_name }}", "${x}", "{user.name}", "{{{body}}}", "{{ a | upper }}"],
        *["{{.Name}}", "{% if vip %}", "{total:.2f}", "{0}", "%(name)s", "${HOME:-/tmp}"],
        *["$user_name", "<%= name %>", "[[name]]", "[INSERT DATE]", "{$INPUT}", "{prénom}"],
    ],
)
def test_placeholders(placeholder):
    assert placeholders_in(f"It is {placeholder}, or `{placeholder}`.") == [placeholder]


@pytest.mark.parametrize(
    "text",
    [
        *['{"a": 1}', '{{"a": {{"b": 1}}}}', "{a: 1}", "{a|b}", "{}", "{{}}", "{a, b}", r"\d{3}"],
        *[r"\frac{a}{b} and \text{km}", "x^{n} + y_{i}", "$5, or 5% to 10%", "```\n{date}\n```"],
    ],
)
def test_what_only_looks_like_a_placeholder(text):
    assert placeholders_in(text) == []
