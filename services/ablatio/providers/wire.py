"""JSON on the wire. Nothing in a response is trusted to have the type that its vendor documents."""

import json
from typing import Any

MOST_TOKENS = 2**31 - 1


class Garbled(Exception):
    """A body that holds no finished reply."""


def encode(document: object) -> bytes:
    # UTF-8 can't hold a lone surrogate. `backslashreplace` writes it as JSON would escape it.
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(
        errors="backslashreplace"
    )


def decode(body: bytes) -> Any:
    """None when the body is not JSON."""
    try:
        return json.loads(body.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def json_object(body: bytes) -> dict[str, Any]:
    found = decode(body)
    if not isinstance(found, dict):
        raise Garbled("the response is not a JSON object")
    return found


def dig(value: Any, *keys: str) -> Any:
    """The value under these nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def json_text(value: Any) -> str:
    """Tool arguments, which some servers send as a string and others as an object."""
    if not isinstance(value, str):
        value = json.dumps({} if value is None else value, ensure_ascii=False)
    return text(value)


def one_line(value: Any, most: int = 200) -> str:
    """A server's words, fit for a column, a log or a terminal."""
    shown = "".join(c if c.isprintable() else " " for c in text(value)[: most * 4])
    shown = " ".join(shown.split())
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def count(value: Any) -> int | None:
    """A whole number that fits a database column, or None."""
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number <= MOST_TOKENS else None
