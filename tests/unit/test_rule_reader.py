import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ablatio.method.rules.proposals import outline, propose_rules, reader, scope, subjects
from ablatio.method.rules.proposals.patterns import Pattern
from benchmarks.rule_reader import score

PATTERNS = [
    *(pattern for family in reader.READERS for pattern in family.PATTERNS),
    *scope.OPENINGS,
    *scope.CLOSINGS,
    *outline.NOT_INSTRUCTIONS,
    *subjects.AHEAD,
    *subjects.BEHIND,
]
PHRASINGS = [
    line.replace("\\n", "\n").rsplit(" =>", 1)
    for line in (Path(__file__).parents[1] / "support/phrasings.txt").read_text("utf-8").split("\n")
    if line and not line.startswith("# ")
]


def labels(prompt):
    return sorted(rule.label for rule in propose_rules(prompt))


def listed(gives):
    return sorted(filter(None, gives.strip().split(" | ")))


@pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: pattern.example)
def test_each_pattern_is_what_reads_its_example(pattern, monkeypatch):
    assert labels(pattern.example) == listed(pattern.gives)

    cued = Pattern._cued
    hits = []

    def watch(self, text):
        if self is pattern and cued(self, text):
            hits.append(reader.compiled(self.regex).search(text))
        return cued(self, text)

    monkeypatch.setattr(Pattern, "_cued", watch)
    propose_rules(pattern.example)
    assert any(hits)


@pytest.mark.parametrize(("prompt", "gives"), PHRASINGS)
def test_phrasing(prompt, gives):
    assert labels(prompt) == listed(gives)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_rule_has_its_line_and_sentence(newline):
    lines = [
        "\ufeff# Style",
        "",
        "Be kind. Max 50 words.",
        "Never use these words:",
        "- a1",
        "- b2",
    ]
    sources = [rule.source for rule in propose_rules(newline.join(lines))]
    assert [(source.line, source.text) for source in sources] == [
        (3, "Max 50 words."),
        (5, "a1"),
        (6, "b2"),
    ]


def test_proposals_are_capped():
    prompt = "\n".join(f'Never say "word{number}".' for number in range(300))
    assert len(propose_rules(prompt)) == reader.MOST_PROPOSED


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([prompt for prompt, _ in PHRASINGS]), min_size=1, max_size=4),
    st.sampled_from([" ", "\n", ", ", ":\n- ", ""]),
    st.text("ǂǁǃİ\"'`«»*#¤€1 \n<>/:\x00\x1c²٣", max_size=4),
    st.integers(0, 200),
)
def test_mangled_prompts_give_distinct_rules_with_real_lines(parts, glue, noise, place):
    prompt = glue.join(parts)
    prompt = prompt[:place] + noise + prompt[place:]
    rules = propose_rules(prompt)
    assert len({rule.label for rule in rules}) == len(rules)
    for rule in rules:
        assert rule.source.text.split()[0] in prompt.split("\n")[rule.source.line - 1]


def test_ifeval(outside_data):
    with (outside_data / "ifeval.jsonl").open(encoding="utf-8") as lines:
        recall, precision = score([json.loads(line) for line in lines])
    assert recall >= 0.9
    assert precision >= 0.9


def test_real_prompts_whose_limits_are_all_on_parts_give_no_limit(outside_data):
    proposed = {
        path.stem: labels(path.read_text("utf-8"))
        for path in (outside_data / "prompts").glob("*.md")
    }
    assert proposed["label_and_rate"] == proposed["analyze_prose_json"] == ["json_valid"]
    assert proposed["summarize"] == proposed["summarize_meeting"] == proposed["analyze_paper"] == []
