"""Parses JSON strictly. The checks run in C wherever they can, since request bodies come here."""

import json
import math
import re
from typing import Any

from ablatio.errors import BadInput
from ablatio.files.text import line_at, place
from ablatio.method.limits import MAX_JSON_VALUES, MAX_NESTING

TOO_DEEP = f"is nested more deeply than the limit of {MAX_NESTING} levels."
FENCE_HINT = "Remove the ``` lines around it."

_BRACKET = re.compile(r"[\[\]{}]")
_BRACE_OR_STRING = re.compile(r'[{}]|("(?>(?:[^"\\]++|\\.)*)")(\s*+:)?')
_HALF_CHARACTER = re.compile(
    r"\\u[dD](?:[89abAB]\w\w(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]\w\w\\u[dD])[c-fC-F]\w\w)"
)
_HINTS = {
    "Extra data": " A file with one JSON value a line must end in .jsonl.",
    "Invalid control character": " Inside a text, write a line break as \\n and a tab as \\t.",
    "Expecting property name": " JSON has no comments, single quotes or trailing commas.",
    "Expecting value": " JSON has no comments, single quotes or trailing commas.",
    "Expecting ','": ' Inside a text, write a quote as \\".',
    "Invalid \\": " Inside a text, write a backslash as \\\\.",
}


class _Refused(Exception):
    def __init__(self, line: int | None, message: str) -> None:
        self.line, self.message = line, message


class _RepeatedKey(Exception):
    pass


class _NotFinite(Exception):
    pass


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
    try:
        value = json.loads(
            text, object_pairs_hook=_mapping, parse_float=_finite, parse_constant=_finite
        )
    except json.JSONDecodeError as error:
        hint = next((hint for start, hint in _HINTS.items() if error.msg.startswith(start)), "")
        if text.startswith("```", error.pos):
            hint = f" {FENCE_HINT}"
        elif not text.strip():
            hint = " It is empty."
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise _Refused(line_at(text, error.pos), f"is not valid JSON: {cause}.{hint}") from None
    except _RepeatedKey:
        raise _first_repeated_key(text) from None
    except _NotFinite as error:
        number = str(error)
        message = f"{number[:30]} is not a finite number. Give a number, or null."
        raise _Refused(line_at(outline, outline.find(number)), message) from None
    except ValueError:
        digits = re.search(r"(?<!\d)\d{640}", outline)
        line = line_at(outline, digits.start()) if digits else None
        raise _Refused(line, "holds a number with too many digits.") from None
    if half := _HALF_CHARACTER.search(unescaped):
        message = f"{half[0]} is half of a character (a lone surrogate). Complete or remove it."
        raise _Refused(line_at(text, half.start()), message)
    return value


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


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _RepeatedKey
    return mapping


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise _NotFinite(number)
    return value


def _first_repeated_key(text: str) -> _Refused:
    """`json.loads` tells that there is one, but not where."""
    open_objects: list[set[str]] = []
    for token in _BRACE_OR_STRING.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1]) if "\\" in token[1] else token[1][1:-1]
            if key in open_objects[-1]:
                return _Refused(line_at(text, token.start()), repeated_key(key))
            open_objects[-1].add(key)
    raise AssertionError("no key is repeated")
