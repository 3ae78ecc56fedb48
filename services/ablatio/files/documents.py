"""Parses JSON strictly, with jiter. Limits are checked first, since request bodies come here."""

import math
import re

import jiter

from ablatio.errors import BadInput
from ablatio.files.text import line_at, place
from ablatio.method.limits import MAX_JSON_VALUES, MAX_NESTING

TOO_DEEP = f"is nested more deeply than the limit of {MAX_NESTING} levels."
FENCE_HINT = "Remove the ``` lines around it."

_BRACKET = re.compile(r"[\[\]{}]")
_ERROR = re.compile(r"(.*) at line (\d+) column (\d+)", re.DOTALL)
_REPEATED_KEY = re.compile(r'Detected duplicate key "(.*)"', re.DOTALL)
_NOT_FINITE = re.compile(r"-?(?:NaN|Infinity)")
# jiter reads 1e999 as infinity. Only a number with an exponent, or a very long one, can overflow.
_MAY_OVERFLOW = re.compile(r"(?<![\d.])(?:\d++(?:\.\d++)?[eE]\+?\d++|\d{300,}+[.eE][-\d.eE]++)")
_NOT_IN_JSON = "JSON has no comments, single quotes or trailing commas."
_HALF_CHARACTER = "That is half of a character (a lone surrogate). Complete or remove it."
_HINTS = {
    "trailing characters": "A file with one JSON value a line must end in .jsonl.",
    "control character": "Inside a text, write a line break as \\n and a tab as \\t.",
    "key must be": _NOT_IN_JSON,
    "expected value": _NOT_IN_JSON,
    "expected ident": _NOT_IN_JSON,
    "expected `,`": 'Inside a text, write a quote as \\".',
    "invalid escape": "Inside a text, write a backslash as \\\\.",
    "number out of range": "It has too many digits.",
    "unexpected end of hex escape": _HALF_CHARACTER,
    "lone leading surrogate": _HALF_CHARACTER,
    "trailing comma": "Remove it.",
    "EOF": "The text ends too soon: close every quote and bracket.",
}


class _Refused(Exception):
    def __init__(self, line: int | None, message: str) -> None:
        self.line, self.message = line, message


def parse_json(text: str, name: str, first_line: int = 1) -> object:
    """Refuses what `json.loads` lets through: repeated keys, NaN, half a character, huge trees."""
    try:
        return _parse(text)
    except _Refused as refusal:
        line = refusal.line and refusal.line + first_line - 1
        raise BadInput(place(name, line), refusal.message) from None


def repeated_key(key: str) -> str:
    return f"the key {key[:100]!r} is given twice. Merge the two, or drop one."


def _parse(text: str) -> object:
    unescaped = text.replace("\\\\", "__").replace('\\"', "__")
    pieces = unescaped.split('"', 4 * MAX_JSON_VALUES)
    # With its strings taken out, valid JSON keeps its brackets, commas, numbers and lines.
    outline = "".join(pieces[::2])
    _check_shape(outline)
    data = text.encode(errors="surrogatepass")
    try:
        value = jiter.from_json(
            data, allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="keys"
        )
    except ValueError as error:
        raise _explained(str(error), data) from None
    for number in _MAY_OVERFLOW.finditer(outline):
        if math.isinf(float(number[0])):
            raise _Refused(line_at(outline, number.start()), _not_finite(number[0]))
    return value


def _explained(error: str, data: bytes) -> _Refused:
    """jiter gives only a message, which counts columns in bytes and lines by \\n alone."""
    found = _ERROR.fullmatch(error)
    if not found:
        return _Refused(None, f"is not valid JSON: {error[:200]}.")
    cause, from_line = found[1], data.split(b"\n", int(found[2]) - 1)[-1]
    offset = len(data) - len(from_line) + int(found[3]) - 1
    ahead, rest = (part.decode(errors="ignore") for part in (data[: max(offset, 0)], data[offset:]))
    line = line_at(ahead, len(ahead))
    if key := _REPEATED_KEY.fullmatch(cause):
        return _Refused(line, repeated_key(key[1]))
    if cause in ("expected value", "invalid number") and (word := _NOT_FINITE.match(rest)):
        return _Refused(line, _not_finite(word[0]))
    hint = next((hint for start, hint in _HINTS.items() if cause.startswith(start)), "")
    if rest.startswith("```"):
        hint = FENCE_HINT
    elif not data.strip():
        hint = "It is empty."
    column = len(ahead) - max(ahead.rfind("\n"), ahead.rfind("\r"))
    return _Refused(line, f"is not valid JSON: {cause} at column {column}. {hint}".rstrip())


def _not_finite(number: str) -> str:
    return f"{number[:30]} is not a finite number. Give a number, or null."


def _check_shape(outline: str) -> None:
    if sum(map(outline.count, ",[{")) > MAX_JSON_VALUES:
        raise _Refused(None, f"has more than the limit of {MAX_JSON_VALUES:,} values.")
    depth = 0
    for bracket in _BRACKET.finditer(outline):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > MAX_NESTING:
            raise _Refused(line_at(outline, bracket.start()), TOO_DEEP)
        if depth <= 0:
            break
