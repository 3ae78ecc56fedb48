"""Reads checkable rules from a prompt."""

import re

from ablatio.method.rules import LengthRule, Rule, RuleSource


def propose_rules(prompt: str) -> list[Rule]:
    for number, line in enumerate(prompt.split("\n"), 1):
        if match := re.search(r"(?:under|at most|maximum) (\d{1,6}) (?:words|mots)", line, re.I):
            source = RuleSource(line=number, text=line.strip())
            return [LengthRule(type="max_words", value=int(match[1]), source=source)]
    return []
