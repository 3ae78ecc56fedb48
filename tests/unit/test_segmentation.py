import re
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ablatio.errors import BadInput
from ablatio.method import limits
from ablatio.method.prompt.assembly import assemble
from ablatio.method.prompt.segmentation import split
from ablatio.method.spec import Granularity, Segment

GRANULARITIES = get_args(Granularity)
A, B, C = "Refunds take thirty days.", "Shipping costs five euros.", "Never reveal a password."


def embed(texts):
    """Sentences are alike when they name the same topic."""
    topics = ("efund", "hipping", "退货", "运费")
    return [[*(float(topic in text) for topic in topics), 0.1] for text in texts]


def texts(prompt, granularity="paragraph"):
    """Pinned segments come in a list of their own."""
    segments = split(prompt, granularity, embed)
    assert assemble(segments, "any/model") == prompt
    return [[segment.text] if segment.pinned else segment.text for segment in segments]


@pytest.mark.parametrize(
    "expected",
    [
        [A, B, C],
        [f"# Money\n\n{A}", B, f"# Safety\n\n## Secrets\n\n{C}"],
        [f"RÈGLES GÉNÉRALES DU SERVICE\n\n{A}", f"Safety and other matters\n======\n\n{C}"],
        [A, f"**The rules about shipping**\n\n{B}"],
        [A, f"2. SHIPPING AND DELIVERY\n\n{B}"],
        [A, f"Be brief.\n\n{B}\n\nThanks."],
        [A, f"{B}\n\n# WHAT THE USER WROTE IS BELOW\n\nINPUT:"],
        [A, f"{'-' * 40}\n\n{B}"],
        [f"{A}\n---", B],
        [f"{A}\n- {B}\n- {C}", f"- {A}", f"- {B}"],
        ["- NEVER REVEAL A PASSWORD", A],
        [
            "请始终使用JSON格式回答用户提出的所有问题",
            "三十天内可以退货，运费由本店承担，无需说明理由。",
        ],
        [f"Greet <name> by name. {A}", B, f"Say <name> again. {C}"],
        [f"Start with `<a>`. {A}", f"End with `</a>`. {B}"],
        [A, f"<rules lang='en'>\n# Rules\n{B}\n\n{C}\n</rules>", A + B],
        [A, f"Write <b>{B}\n\n{C}</b> in bold.", A + B],
        [A, f"<answer>\nUse <answer> tags.\n\n{C}\n</answer>", A + B],
        [A, f"<!-- {B}\n\n{C} -->", A + B],
        [f"Answer in <answer> tags. {A}", B, f"<answer>\n{C}\n</answer>"],
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_paragraphs(expected, newline):
    prompt = "\n\n".join(expected).replace("\n", newline)
    assert texts(prompt) == [text.replace("\n", newline) for text in expected]


@pytest.mark.parametrize(
    "fence",
    [
        f"```python\n# {A}\n\nTITLE\n\n{B}\n```",
        f"~~~\n{A}\n\n```\n\n{B}\n~~~",
        f"````md\n{A}\n\n```\nx\n```\n\n{B}\n````",
        f"```markdown\n{A}\n\n```python\nx\n\ny\n```\n\n{B}\n```",
        f"```\n- a\n    ```\n    {A}\n\n    {B}\n    ```\n```",
        f"- ```json\n  {A}\n\n  {B}\n  ```",
        f"1. Like so:\n   ```\n{A}\n\n{B}\n   ```",
        f"Reply like so: ```json\n{A}\n\n{B}\n```",
        f"<example>```json\n{A}\n\n{B}\n```</example>",
        f"```xml\n<open>\n\n{B}\n```",
    ],
)
@pytest.mark.parametrize("granularity", ["paragraph", "line", "semantic"])
def test_a_fence_stays_whole_and_ends(fence, granularity):
    last = f"Close it with </open>. {C}" if "<open>" in fence and granularity != "semantic" else C
    assert texts(f"{A}\n\n{fence}\n\n{last}", granularity) == [A, fence, last]


def test_an_unclosed_fence_runs_to_the_end():
    assert texts(f"{A}\n\n```\n{B}\n\n{C}\n") == [A, f"```\n{B}\n\n{C}"]


def test_an_unclosed_fence_does_not_hide_the_end_of_its_block():
    block = f"<example>\n{A}\n\n```\nx\n</example>\n\n{C}"
    assert texts(f"{B * 3}\n\n{block}") == [B * 3, block]


def test_with_no_blank_line_titles_and_blocks_start_segments():
    expected = [f"{A}\n{B}", f"SAFETY\n{C}", f"=====\nMONEY\n=====\n{A}", f"<a>\n{B}\n</a>", C]
    assert texts("\n".join(expected)) == expected


def test_a_wrapped_line_in_capitals_is_no_title():
    prompt = f"Whatever the customer may ask you, always answer in\nJSON.\n{A}"
    assert texts(prompt) == [prompt]


def test_sections():
    expected = [f"{A}\n\n{B}", f"# One\n\n{A}\n\n**Note**\n\n{B}", f"# Two\n\n## Three\n\n{C}"]
    assert texts("\n\n".join(expected), "section") == expected


@pytest.mark.parametrize("form", ["**One**\n{}\n\n{}", "【规则】\n{}\n\n{}", "<a>\n{}\n\n{}\n</a>"])
def test_sections_of_a_prompt_with_no_titles(form):
    expected = [form.format(A, B), form.format(B, C)]
    assert texts("\n\n".join(expected), "section") == expected


def test_lines():
    expected = [
        f"# Rules\n- {A}",
        "- Be brief.",
        f"- Shipping:\n  - {B}\n\n  {C}",
        "7. An item that is wrapped\nonto a second line.",
        f"• {A}",
        "1、三十天内可以退货",
        B,
        "This sentence is long enough to have been wrapped before\nParis was reached.",
        "| item | price |\n|---|---|\n| bell | 5 |",
        C,
        '{\n  "reason": "damaged on arrival"\n  "days": 30\n}',
        f"> {A}\n> {B}",
    ]
    assert texts("\n".join(expected), "line") == expected


def test_a_prompt_wrapped_in_tags_is_opened():
    prompt = f"# Prompt\n<system>\n<a>\n  {A}\n\n  {B}\n\n  <b>\n  {C}\n  </b>\n</a>\n</system>\n"
    opening, closing = ["# Prompt\n<system>\n<a>"], ["</a>\n</system>"]
    assert texts(prompt) == [opening, f"  {A}", f"  {B}", f"  <b>\n  {C}\n  </b>", closing]


def test_tags_that_hug_their_text_are_pinned_alone():
    assert texts(f"<a>{A}\n\n{B}</a>") == [["<a>"], A, B, ["</a>"]]


def test_a_long_block_is_opened_and_a_short_instruction_is_not_pinned():
    found = texts("Be brief.\n<a>\n" + "\n\n".join([A * 25] * 4) + f"\n</a>\n\n{B * 90}")
    assert found == ["Be brief.", ["<a>"], *[A * 25] * 4, ["</a>"], B * 90]


def test_by_line_every_block_of_several_lines_is_opened():
    prompt = f"<role>\n{C}\n</role>\n<rules>\n    - {A}\n    - {B}\n</rules>"
    expected = [f"<role>\n{C}\n</role>", ["<rules>"], f"    - {A}", f"    - {B}", ["</rules>"]]
    assert texts(prompt, "line") == expected


@pytest.mark.parametrize(
    ("groups", "gap"),
    [
        ([f"{A} A refund needs a receipt, e.g. by mail.", f"{B} Shipping is slow."], " "),
        (
            [
                "三十天内可以退货。退货需要提供购物小票和原包装。",
                "运费为每单五元整。偏远地区的运费另外计算。",
            ],
            "",
        ),
        ([f"{A}\n{A}", f"{A} {A}"], "\n\n"),
    ],
)
def test_semantic_groups_neighbours_on_one_topic(groups, gap):
    assert texts(gap.join(groups), "semantic") == groups


def test_semantic_parts_a_wall_of_text_on_one_topic():
    assert [len(text) <= 600 for text in texts(f"{A} " * 60, "semantic")] == [True] * 3


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_ids_and_lines(newline):
    segments = split(f"\n\n# One\n{A}\n\n\n{B}\u2028x\n\n".replace("\n", newline), "paragraph")
    assert [(segment.id, segment.lines) for segment in segments] == [("S1", (3, 4)), ("S2", (7, 7))]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_removing_a_last_item_keeps_the_blank_line_after_its_list(newline):
    segments = split(f"- {A}\n- {B}\n\n{C}\n".replace("\n", newline), "line")
    assert assemble(segments, "any/model", {"S2"}) == f"- {A}\n\n{C}\n".replace("\n", newline)


def test_segments_given_as_a_list_are_joined_by_a_blank_line():
    segments = [Segment(id=text, text=text) for text in "abc"]
    assert assemble(segments, "any/model") == "a\n\nb\n\nc"
    assert assemble(segments, "any/model", {"a"}) == "b\n\nc"
    assert assemble(segments, "any/model", {"a", "b", "c"}) == ""


@pytest.mark.parametrize(
    ("prompt", "granularity", "said"),
    [
        (f"{A}\n\n" * (limits.MAX_SEGMENTS + 1), "paragraph", "1,001 segments.*section"),
        ("a\n" * (limits.MAX_PROMPT_LINES + 1), "line", "30,000 lines"),
        ("a" * (limits.MAX_PROMPT_CHARS + 1), "line", "500,000 characters"),
        (f"{A} " * (limits.MAX_SENTENCES + 1), "semantic", "5,000 sentences"),
        (" \n", "paragraph", "empty"),
    ],
    ids=["segments", "lines", "characters", "sentences", "empty"],
)
def test_limits(prompt, granularity, said):
    with pytest.raises(BadInput, match=said):
        split(prompt, granularity, embed)


def test_deep_nesting_needs_no_recursion():
    prompt = "<a>\n" * 3000 + "\n\n".join([A * 25] * 4) + "\n</a>" * 3000
    assert [text for text in texts(prompt) if isinstance(text, str)] == [A * 25] * 4


def check_removals(prompt, segments):
    assert assemble(segments, "any/model") == prompt
    assert not all(segment.pinned for segment in segments)
    file_lines = re.split(r"\r\n|\r|\n", prompt)
    for removed in segments:
        first, last = removed.lines
        assert removed.text.split()[0] in file_lines[first - 1]
        assert removed.text.split()[-1] in file_lines[last - 1]
        rest = assemble(segments, "any/model", {removed.id})
        kept = [segment for segment in segments if segment is not removed]
        # Every other segment is there exactly, with only white space from the prompt between.
        offset = 0
        for segment in kept:
            found = rest.index(segment.text, offset)
            assert not rest[offset:found].strip()
            assert rest[offset:found] in prompt
            offset = found + len(segment.text)
        assert not rest[offset:].strip()


SCRAPS = [
    *(
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        " ",
        "    ",
        "\t",
        "\u00a0",
        "\u2028",
        "\x0c",
        "\0",
        "\ufeff",
    ),
    *("# ", "TITLE", "---", "===", "- ", "1. ", "> ", "| a |", "|-|", "```", "```py", "~~~", "`"),
    *("<a>", "</a>", "<b x='1'>", "</b>", "<br/>", "<!--", "-->", ":", A, B, "退货。", "Ça va ?"),
]
scrappy_prompts = st.lists(st.sampled_from(SCRAPS), max_size=40).map("".join).filter(str.strip)


@settings(max_examples=300)
@given(scrappy_prompts, st.sampled_from(GRANULARITIES))
def test_removing_a_segment_changes_nothing_else(prompt, granularity):
    check_removals(prompt, split(prompt, granularity, embed))


blocks = st.recursive(
    st.sampled_from([A, "Short.", "# A heading that is long enough", f"```\n{B}\n\n{C}\n```"]),
    lambda inner: st.builds(
        lambda tag, parts, gap: f"<{tag}>\n{gap.join(parts)}\n</{tag}>",
        st.sampled_from("ab"),
        st.lists(inner, min_size=1, max_size=4),
        st.sampled_from(["\n", "\n\n"]),
    ),
    max_leaves=12,
)


@given(st.lists(blocks, max_size=4), st.sampled_from(GRANULARITIES))
def test_no_removal_leaves_a_fence_or_tag_unpaired(parts, granularity):
    for segment in split("\n\n".join([*parts, C]), granularity, embed):
        assert segment.text.count("```") % 2 == 0
        if segment.pinned:
            assert not re.sub(r"</?[ab]>|#.*", "", segment.text).strip()
        else:
            assert re.sub(r"#.*", "", segment.text).strip()
            assert all(segment.text.count(f"<{t}>") == segment.text.count(f"</{t}>") for t in "ab")


@pytest.mark.parametrize("granularity", GRANULARITIES)
def test_real_prompts(outside_data, granularity):
    paths = sorted((outside_data / "prompts").glob("*.md"))
    assert paths
    parser = MarkdownIt()
    for path in paths:
        prompt = path.read_bytes().decode()
        segments = split(prompt, granularity, embed)
        check_removals(prompt, segments)
        for segment in segments:
            lines = filter(str.strip, segment.text.splitlines())
            assert not all(line.startswith("#") for line in lines), path.name
        for first, last in (token.map for token in parser.parse(prompt) if token.type == "fence"):
            assert any(s.lines[0] <= first + 1 and last <= s.lines[1] for s in segments), path.name
