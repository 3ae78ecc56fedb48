"""Drops the proposals that a prompt contradicts. Which side is meant is for the user to say."""

from collections.abc import Iterator
from itertools import permutations

from ablatio.method import rules
from ablatio.method.rules import Rule
from ablatio.method.rules.amounts import amounts_in, currency_codes
from ablatio.method.text import fold


def consistent(proposed: list[Rule], prompt: str) -> list[Rule]:
    dropped = {id(rule) for pair in permutations(proposed, 2) if _clash(*pair) for rule in pair}
    kept = [rule for rule in proposed if id(rule) not in dropped]
    return [rule for rule in _below_no_price(kept, prompt) if not _implied(rule, kept)]


def _clash(one: Rule, other: Rule) -> bool:
    """No output could pass both."""
    match one, other:
        case rules.LengthRule(), rules.LengthRule():
            return other.type == one.type.replace("min", "max") != one.type and (
                one.value > other.value
            )
        case rules.TermRule(type="forbidden_term"), _:
            return f" {_spaced(one.term)} " in f" {_spaced(_imposed(other))} "
        case rules.PhraseRule(type="must_end_with"), rules.PhraseRule(type="must_end_with"):
            return not (one.phrase.endswith(other.phrase) or other.phrase.endswith(one.phrase))
        case rules.RegexRule(), rules.RegexRule():  # The reader proposes these for openings only.
            return True
        case rules.FormatRule(type="json_valid"), _:
            return other.type in ("must_end_with", "regex")
        case rules.FormatRule(type="no_asterisk"), _:
            return "*" in _imposed(other)
        case rules.JsonKeysRule(), rules.JsonKeysRule():
            return True
        case rules.AddressRule(), rules.AddressRule():
            return True
    return False


def _imposed(rule: Rule) -> str:
    if isinstance(rule, rules.PhraseRule):
        return rule.phrase
    return rule.term if isinstance(rule, rules.TermRule) and rule.type == "required_term" else ""


def _spaced(text: str) -> str:
    return " ".join("".join(c if c.isalnum() else " " for c in fold(text)).split())


def _implied(rule: Rule, kept: list[Rule]) -> bool:
    """The same thing in other words, which would count twice in a score."""
    return rule.type in ("required_term", "must_contain") and any(
        fold(_imposed(rule)) == fold(other.phrase)
        for other in kept
        if other is not rule and isinstance(other, rules.PhraseRule)
    )


def _below_no_price(proposed: list[Rule], prompt: str) -> Iterator[Rule]:
    """A cap on vouchers is no cap on every amount, if the prompt has a higher price to quote."""
    highest: dict[frozenset[str], float] = {}
    capped = set()
    for rule in proposed:
        if isinstance(rule, rules.AmountRule):
            currency = currency_codes(rule.currency)
            if currency not in highest:
                highest[currency] = max(amounts_in(prompt, rule.currency), default=0)
            if rule.value < highest[currency] or currency in capped:
                continue
            capped.add(currency)
        yield rule
