"""Turns files into text."""

from pathlib import Path

from ablatio.errors import BadInput
from ablatio.method.limits import MAX_BODY_BYTES

NOT_UTF8 = 'is not UTF-8 text. Save the file with the encoding UTF-8 (in Excel, as "CSV UTF-8").'


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_bytes(path: Path) -> bytes:
    """At most one byte past the limit, which is enough for `decode` to refuse the file."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BODY_BYTES + 1)
    except OSError as error:
        raise BadInput(str(path), f"can't be read: {error.strerror}.") from None
    except ValueError:
        raise BadInput(ascii(str(path)), "is not a possible file name.") from None


def decode(data: bytes, name: str) -> str:
    """UTF-8, with or without a byte-order mark. Line endings stay as they are."""
    if len(data) > MAX_BODY_BYTES:
        raise BadInput(name, f"is larger than the limit of {MAX_BODY_BYTES:,} bytes.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        ahead = error.object[: error.start].decode()
        raise BadInput(place(name, line_at(ahead, len(ahead))), NOT_UTF8) from None
    if "\0" in text:
        message = f"holds a NUL character. Remove it, or else this {NOT_UTF8}"
        raise BadInput(place(name, line_at(text, text.index("\0"))), message)
    return text


def place(name: str, line: int | None) -> str:
    return f"{name}, line {line}" if line else name


def line_at(text: str, offset: int) -> int:
    """Counted from 1, with any of the three line endings."""
    feeds, returns, both = (text.count(ending, 0, offset) for ending in ("\n", "\r", "\r\n"))
    return 1 + feeds + returns - both
