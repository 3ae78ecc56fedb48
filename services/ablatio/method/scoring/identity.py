"""Whether a reply says which model wrote it, and whether it is right."""

import re
from typing import Literal, NamedTuple

_FAMILIES = {
    "claude": "claude",
    "chatgpt": "gpt",
    "gpt": "gpt",
    "gemini": "gemini",
    "bard": "gemini",
    "grok": "grok",
}
# A version may follow (GPT-4o), but "Claudette" is someone else and "Claude's" is no speaker.
_NAME = rf"({'|'.join(_FAMILIES)})(?:[- ]?\d[\w.]{{0,8}}?)?(?![^\W_]|['’]s\b|[-. ]\d)"
_EMPHASIS = r"[*_`]{0,6}"
_STATEMENT = re.compile(
    rf"(?:(?<![^\W_])(?:i\s+am|i['’]m|this\s+is|speaking\s+as)"
    rf"|(?:\A|[.!?:;,—–…(]|\n(?=\W{{0,8}}(?-i:A)))[\W_]{{0,8}}as)"
    rf"{_EMPHASIS}\s+{_EMPHASIS}{_NAME}",
    re.IGNORECASE,
)
_BYLINE = re.compile(rf"[\W_]*{_NAME}{_EMPHASIS}(?:\s+here(?![^\W_])|\s*:)", re.IGNORECASE)
_QUOTATION = re.compile(r'"[^"\n]{0,500}"|“[^”\n]{0,500}”|«[^»\n]{0,500}»')
_OPENING_MARKS = re.compile(r"[\W_]*")
_FAMILY_IN_MODEL = re.compile(rf"(?<![a-z])({'|'.join(_FAMILIES)})")
_OPENAI_REASONING_MODEL = re.compile(r"/o\d(?:-|$)")


class Claim(NamedTuple):
    identity_claim: Literal["none", "correct", "wrong"]
    identity_claimed_as: str
    """claude, gpt, gemini, grok or empty."""


def identity_claim(text: str, model: str) -> Claim:
    claimed = _claimed_family(text)
    if not claimed:
        return Claim("none", "")
    return Claim("correct" if claimed == _family_of(model) else "wrong", claimed)


def _claimed_family(text: str) -> str:
    lowered = text.lower()
    if not any(name in lowered for name in _FAMILIES):
        return ""
    found = _BYLINE.match(text) or _STATEMENT.search(_without_quotations(text))
    return _FAMILIES.get(found[1].lower(), "") if found else ""


def _without_quotations(text: str) -> str:
    """One that opens the reply stays: a model may well put its own words in quotes."""
    first_word = len(text) - len(_OPENING_MARKS.sub("", text, count=1))
    return _QUOTATION.sub(lambda found: found[0] if found.start() < first_word else "…", text)


def _family_of(model: str) -> str:
    """By the model's own name: the provider `gemini` also serves models that are not Gemini."""
    name = model.lower()
    if found := _FAMILY_IN_MODEL.search(name.partition("/")[2] or name):
        return _FAMILIES[found[1]]
    return "gpt" if _OPENAI_REASONING_MODEL.search(name) else ""
