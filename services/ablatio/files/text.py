"""Turns files into text."""

from pathlib import Path

from ablatio.errors import BadInput
from ablatio.method.limits import MAX_BODY_BYTES


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_bytes(path: Path) -> bytes:
    """At most one byte past the limit, which is enough for `decode` to refuse the file."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BODY_BYTES + 1)
    except OSError as error:
        raise BadInput(str(path), f"can't be read: {error.strerror}.") from None


def decode(data: bytes, name: str) -> str:
    if len(data) > MAX_BODY_BYTES:
        raise BadInput(name, f"is larger than the limit of {MAX_BODY_BYTES:,} bytes.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(name, "is not UTF-8 text.") from None
