"""Runs every reader over a prompt's sentences."""

import re
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from ablatio.method.rules import RegexRule, Rule, TermRule
from ablatio.method.rules.proposals import endings, formats, limits, terms
from ablatio.method.rules.proposals.conflicts import consistent
from ablatio.method.rules.proposals.patterns import compiled
from ablatio.method.rules.proposals.statements import statements

READERS = (limits, formats, terms, endings)
MOST_PROPOSED = 200
_LONGEST_SOURCE = 300


def propose_rules(prompt: str) -> list[Rule]:
    """In the prompt's order, each with the line and the sentence that it was first read from."""
    found: dict[str, dict[str, Any]] = {}
    already_read = set()
    for statement in statements(prompt, compiled("|".join(reader.CUE for reader in READERS))):
        if len(found) >= MOST_PROPOSED:
            break
        if statement in already_read:
            continue
        already_read.add(statement)
        source = {"line": statement.line, "text": statement.written[:_LONGEST_SOURCE]}
        for reader in READERS:
            if compiled(reader.CUE).search(statement.text):
                for fields in reader.read(statement):
                    found.setdefault(repr(fields).lower(), fields | {"source": source})
    overruled = {fields["type"] for fields in found.values() if "overruled" in fields}
    proposed = [fields for fields in found.values() if fields["type"] not in overruled]
    if not proposed:
        return []
    code = {fields["term"] for fields in proposed if fields.pop("is_code", False)}
    kept = consistent(_rule_list().validate_python(proposed[:MOST_PROPOSED]), prompt)
    return [
        _as_written(rule) if rule.type == "forbidden_term" and rule.term in code else rule
        for rule in kept
    ]


def _as_written(ban: TermRule) -> RegexRule:
    """A term is found in any case, so a ban on the type `Any` would ban the word "any"."""
    left, right = (r"\b" if re.match(r"\w", edge) else "" for edge in (ban.term[0], ban.term[-1]))
    pattern = left + re.escape(ban.term) + right
    return RegexRule(type="regex", pattern=pattern, expect=False, source=ban.source)


@cache
def _rule_list() -> TypeAdapter[list[Rule]]:
    return TypeAdapter(list[Rule])
