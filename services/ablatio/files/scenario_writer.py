"""Writes scenarios of one message each, in the formats that `files.scenarios` reads."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ablatio.errors import BadInput
from ablatio.files.yaml_writer import dump_yaml
from ablatio.method.spec import Scenario

Rows = list[dict[str, str]]
"""Each has `id`, `title` and `input`."""

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def require_known_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise BadInput(str(path), f"must end in one of {', '.join(_WRITERS)}.")


def holds_titles(path: Path) -> bool:
    return path.suffix.lower() != ".txt"


def scenario_file(scenarios: Sequence[Scenario], path: Path) -> bytes:
    """In the format of the path's ending. No text may hold a line break."""
    rows = [{"id": s.id, "title": s.title or "", "input": s.input or ""} for s in scenarios]
    return _WRITERS[path.suffix.lower()](rows).encode()


def _text(rows: Rows) -> str:
    return "".join(f"{row['input']}\n" for row in rows)


def _table(rows: Rows, delimiter: str) -> str:
    buffer = io.StringIO()
    buffer.write("\ufeff")  # Without the mark, Excel reads UTF-8 as the local code page.
    writer = csv.writer(buffer, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    writer.writerow(rows[0])
    for row in rows:
        # After a space a spreadsheet sees no formula, and the reader takes the space off again.
        writer.writerow(f" {c}" if c.startswith(_FORMULA_STARTS) else c for c in row.values())
    return buffer.getvalue()


def _json_lines(rows: Rows) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _json(rows: Rows) -> str:
    return json.dumps(rows, ensure_ascii=False, indent=2) + "\n"


_WRITERS: dict[str, Callable[[Rows], str]] = {
    ".csv": partial(_table, delimiter=","),
    ".tsv": partial(_table, delimiter="\t"),
    ".yaml": dump_yaml,
    ".yml": dump_yaml,
    ".json": _json,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".txt": _text,
}
