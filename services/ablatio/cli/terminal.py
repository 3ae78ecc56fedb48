"""Writing to the terminal. Results go to standard output; all else goes to standard error."""

import json
import re
import sys
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

# Control characters, lone surrogates, and the marks that break lines or reverse their direction.
UNSAFE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Spell out, as `\\x1b`, whatever a terminal would obey rather than show."""
    return UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


class PlainConsole(Console):
    """Shows every string as it is: no markup, no emoji codes, no escape sequences."""

    def render_str(self, text: str, **options: Any) -> Text:
        return Text(visible(text), style=options.get("style", ""))


out = PlainConsole()
err = PlainConsole(stderr=True)


def styled(*parts: str | tuple[str, str]) -> Text:
    """Strings, or pairs of a string and its style, as one text."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((visible(text), style) for text, style in pairs))


def excerpt(text: str, style: str = "") -> Text:
    """As much of a text as fits on one line."""
    line = " ".join(text[:1000].split())
    return Text(visible(line), style, no_wrap=True, overflow="ellipsis")


def shortened(text: str, length: int) -> str:
    text = text.strip()
    return text if len(text) <= length else text[:length] + "…"


def table(*columns: str | Column, expand: bool = False) -> Table:
    return Table(*columns, box=None, pad_edge=False, header_style="dim", expand=expand)


def figures(header: str) -> Column:
    return Column(header, justify="right", no_wrap=True)


def filler(header: str) -> Column:
    """The column of an expanding table that takes the room which the others leave."""
    return Column(header, ratio=1, no_wrap=True)


def hanging(*rows: tuple[RenderableType, RenderableType]) -> Table:
    """Labels, each with a text that wraps beside it."""
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2, 0, 0))
    for row in rows:
        grid.add_row(*row)
    return grid


def heading(title: str, remark: str = "") -> None:
    out.print()
    out.print(styled((title, "bold"), (f"  {remark}" if remark else "", "dim")))


def say(line: str | Text) -> None:
    """A line of the result that is never broken, so that a path or a command can be copied."""
    out.print(line, soft_wrap=True)


def note(line: str | Text) -> None:
    err.print(line, soft_wrap=True)


def complain(message: str) -> None:
    note(styled(("Error: ", "bold red"), message))


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def print_json(document: object) -> None:
    """In ASCII, which keeps any text exact and inert."""
    from pydantic import BaseModel
    from pydantic_core import to_jsonable_python

    def plain(value: object) -> object:
        return value.model_dump() if isinstance(value, BaseModel) else to_jsonable_python(value)

    print(json.dumps(document, indent=2, default=plain), flush=True)
