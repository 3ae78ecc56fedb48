"""Recall and precision of the rule reader on IFEval, and how its time grows with a prompt.

    python -m benchmarks.rule_reader FILE [--half working|held-out] [--errors] [--write FILE]

IFEval (Zhou et al., Google, 2023, Apache 2.0) labels each prompt's instructions. Only the kinds
that both it and the reader know are scored, and a limit may be off by one, because its labels
don't keep "less than" and "at most" apart.
"""

import argparse
import json
import time
import zlib
from pathlib import Path

from ablatio.method.rules.proposals import propose_rules

LENGTHS = ("max_words", "min_words", "max_sentences", "min_sentences")


def half_of(row):
    """Patterns are written against the working half only."""
    return "held-out" if zlib.crc32(str(row["key"]).encode()) % 2 else "working"


def claim(kind, value):
    return kind, value.lower().strip("\"'. ") if isinstance(value, str) else value


def labels(row):
    """What the reader should find, and what it may find without being wrong."""
    expected, allowed = set(), set()
    for name, given in zip(row["instruction_id_list"], row["kwargs"], strict=True):
        match name.partition(":")[2].split("_"):
            case ["number", "words" | "sentences" as unit]:
                side = "min" if given["relation"] == "at least" else "max"
                expected.add(claim(f"{side}_{unit}", given[f"num_{unit}"]))
            case ["end", "checker"]:
                expected.add(claim("must_end_with", given["end_phrase"]))
            case ["json", "format"]:
                expected.add(claim("json_valid", None))
            case ["forbidden", "words"]:
                expected.update(claim("forbidden_term", w) for w in given["forbidden_words"])
            case ["existence"]:
                expected.update(claim("required_term", w) for w in given["keywords"])
            case ["frequency"] if given["relation"] == "at least":
                allowed.add(claim("required_term", given["keyword"]))
    return expected, allowed | expected


def claims(rules):
    for rule in rules:
        if rule.type in LENGTHS:
            yield claim(rule.type, rule.value)
        elif rule.type in ("required_term", "forbidden_term"):
            yield claim(rule.type, rule.term)
        elif rule.type in ("must_contain", "must_end_with"):
            yield claim(rule.type.replace("must_contain", "required_term"), rule.phrase)
        elif rule.type == "json_valid":
            yield claim(rule.type, None)


def unmatched(these, those):
    def variants(kind, value):
        return {(kind, value + step) for step in (-1, 0, 1)} if kind in LENGTHS else {(kind, value)}

    return [one for one in these if not variants(*one) & those]


def score(rows, show_errors=False):
    """Recall and precision."""
    expected_count = proposed_count = missed_count = wrong_count = 0
    for row in rows:
        expected, allowed = labels(row)
        proposed = set(claims(propose_rules(row["prompt"])))
        missed, wrong = unmatched(expected, proposed), unmatched(proposed, allowed)
        expected_count += len(expected)
        proposed_count += len(proposed)
        missed_count += len(missed)
        wrong_count += len(wrong)
        if show_errors and (missed or wrong):
            print(f"{row['prompt']!r}\n  missed {missed}\n  wrong {wrong}")
    print(f"{len(rows)} prompts, {expected_count} labelled rules, {proposed_count} proposed")
    return 1 - missed_count / max(expected_count, 1), 1 - wrong_count / max(proposed_count, 1)


def growth():
    """Processor time for 500,000 characters over that for 50,000. Every sentence is new and is
    judged in full, and none gives a rule, so neither a cache nor the cap on proposals helps."""
    line = 'Keep each bullet under {0} words. Never say "w{0}" in a title. If asked, use JSON {0}.'
    text = "\n".join(map(line.format, range(10_000)))
    seconds = []
    for size in (5_000, 50_000, 500_000):  # The first run compiles the patterns.
        started = time.process_time()
        propose_rules(text[:size])
        seconds.append(time.process_time() - started)
    return seconds[2] / seconds[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("ifeval", type=Path)
    parser.add_argument("--half", choices=["working", "held-out"])
    parser.add_argument("--errors", action="store_true", help="show each miss and wrong proposal")
    parser.add_argument("--write", type=Path, help="save the proposed rules as JSON Lines")
    options = parser.parse_args()
    with options.ifeval.open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if options.half in (None, half_of(row))]
    recall, precision = score(rows, options.errors)
    print(f"recall {recall:.1%}, precision {precision:.1%}")
    if options.write:
        with options.write.open("w", encoding="utf-8") as file:
            for row in rows:
                rules = [rule.model_dump() for rule in propose_rules(row["prompt"])]
                print(json.dumps({"key": row["key"], "rules": rules}), file=file)
    if not options.half:
        print(f"a prompt 10 times as long takes {growth():.1f} times as long")


if __name__ == "__main__":
    main()
