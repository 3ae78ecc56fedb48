"""The words that every answer must end with, or open with."""

import re
from collections.abc import Iterator
from typing import Any

from ablatio.method.rules.proposals.patterns import Pattern, before, compiled, matches
from ablatio.method.rules.proposals.scope import in_one_part, is_an_order, negated, unconditional
from ablatio.method.rules.proposals.statements import Statement
from ablatio.method.rules.proposals.terms import is_literal
from ablatio.method.rules.proposals.vocabulary import QUOTE

_WORDING = (
    r"(?P<noun>(?>(?: (?:the|this|these|following|exactly|exact|same|precise|closing|la|les|le"
    r"|cette|ces|ce|exactement)\b){0,5})"
    r"(?: (?:phrase|sentence|question|words?|line|text|string|statement|sign-?off|signature|tagline"
    r"|formule|mots?|mention|texte))?(?>(?: (?:exactly|exacte?s?|suivante?s?|verbatim|of|like"
    r"|as follows)\b){0,3}))"
    r"(?:(?: ?[:,])? ?(?P<quote>$quote)| ?: (?P<rest>\S)| (?P<bare>\S))"
)
_OBJECT = (
    r"(?: (?:always|toujours|systématiquement))?(?: $whole| your (?!$part)\w+)?(?: "
    r"(?:always|exactly|off))?"
)

PATTERNS = [
    Pattern(
        "end",
        r"\b(?:(?:end|finish|close|conclude)(?:s|es|ed|ing)?|sign(?: off)?|(?:termin|sign)"
        r"(?:e|es|ez|er|ent)|fini(?:s|r|t|ssez)|conclu(?:s|re|ez))"
        rf"{_OBJECT} (?:with|by (?:saying|writing|asking|adding)|par|avec|sur){_WORDING}",
        'End every reply with "Ride safe."',
        "must_end_with Ride safe.",
        cue=" (?:with|by|par|avec|sur)\\b",
    ),
    Pattern(
        "end",
        r"\b(?:(?:last|final|closing|dernière|derniers) (?:sentence|line|words?|phrase|ligne|mots)"
        r"|(?:the|very) end(?:ing)?)"
        r"(?: (?:of|in|de) $whole)? (?:$must|is|est)(?: (?:always|exactly|toujours))?(?: "
        r"(?:be|read|say|être)(?: like)?)?" + _WORDING,
        "The last sentence of your answer must be exactly: Anything else?",
        "must_end_with Anything else?",
        cue=r"(?:last|final|closing|derni\w+) (?:sentence|line|word|phrase|ligne|mots)|(?:the"
        r"|very) end",
    ),
    Pattern(
        "end",
        r"(?:\bat the (?:very )?end|à la fin)(?: (?:of|de) $whole)?,? "
        r"(?:(?:please|always|you $must) )?"
        rf"(?:add|write|say|put|append|include|ajoutez?|écris|écrivez){_WORDING}",
        "À la fin de chaque réponse, ajoute « Bonne route ! »",
        "must_end_with Bonne route !",
        cue="at the (?:very )?end|à la fin",
    ),
    Pattern(
        "end",
        r"\b(?:add|write|say|put|append|include|use|ajoutez?)(?: "
        r"(?:the|this|exact|phrase|sentence|line|words?|question)){0,4}:? (?P<quote>$quote)"
        r" (?:(?:at|to) the (?:very )?end|à la fin|as the (?:very )?(?:last|final) "
        r"(?:sentence|line|words?))(?: (?:of|de) $whole)?(?! of| de)",
        'Put "Over." at the very end of your reply.',
        "must_end_with Over.",
        cue=f"{QUOTE} (?:at|to|à|as) ",
    ),
    Pattern(
        "start",
        rf"\b(?:(?:start|begin|open)s?|(?:commenc|début)(?:e|ez|er)){_OBJECT} "
        rf"(?:with|par){_WORDING}",
        'Always begin your answer with "Ahoy".',
        r"regex \A\W*Ahoy",
        cue="(?:start|begin|open|commenc|début).{1,60}(?:with|par)",
    ),
]
CUE = (
    r"\b(?:end|finish|clos|conclu|sign|termin|fini?|last|final|derni|start|begin|open|commenc"
    r"|début)"
)

_INSTRUCTION = (
    r"(?i)\b(?:$answer|phrase|words?|follows?|nothing|must|should|do not|don't|never|make sure"
    r"|include"
    r"|use|keep|write|also|rien|mots?|ne|doit)\b"
)


def read(statement: Statement) -> Iterator[dict[str, Any]]:
    for kind, match in matches(PATTERNS, statement.text):
        if negated(match) or in_one_part(match) or statement.in_part:
            continue
        # As in "lines that end with" and "words ending with".
        if compiled(
            r"\b(?:$part|words?|files?|urls?|mots)(?: (?:that|which|qui|$must))?(?: se)? \Z"
        ).search(before(match)):
            continue
        if not is_an_order(match) and not re.match("last|final|closing|derni|the |very ", match[0]):
            continue
        phrase = _phrase(statement, match)
        if not phrase or not is_literal(phrase) or not unconditional(match):
            continue
        if kind == "end":
            yield {"type": "must_end_with", "phrase": phrase}
        else:
            yield {"type": "regex", "pattern": r"\A\W*" + re.escape(phrase).replace("\\ ", " ")}


def _phrase(statement: Statement, match: re.Match[str]) -> str | None:
    groups = match.groupdict()
    if groups["quote"]:
        goes_on = r",? (?:or|ou|followed|suivie?|and (?:your|the|a)|\+|then)\b"
        if re.match(goes_on, match.string[match.end() :]):
            return None
        return statement.quotes_in(*match.span("quote"))[0]
    name = "rest" if groups["rest"] else "bare"
    phrase = statement.cased[match.start(name) :]
    # Without quotes, only a capital or the word "exact" tells wording from a description of it.
    announced = "exact" in groups["noun"] if name == "rest" else False
    capital = phrase[0].isupper() and (name == "rest" or "exact" in groups["noun"])
    if QUOTE in phrase or not (announced or capital):
        return None
    if "’" in statement.written:
        phrase = phrase.replace("'", "’")
    for sentence in statement.following:
        if compiled(_INSTRUCTION).search(sentence):
            break
        phrase += f" {sentence}"
    return phrase
