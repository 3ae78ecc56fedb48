"""Reads the rows of a CSV or TSV file, as spreadsheets save them and people type them."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from ablatio.errors import BadInput
from ablatio.files import columns
from ablatio.files.text import place
from ablatio.method.limits import MAX_BODY_BYTES, MAX_COLUMNS

DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 20
QUOTING = 'Put a cell that holds the separator in "quotes", and double each quote inside it.'

csv.field_size_limit(MAX_BODY_BYTES)


def table_rows(
    text: str, name: str, tell: Callable[[str], None]
) -> Iterator[tuple[int, dict[str, str]]]:
    """The line of each row below the header, and its cells by their columns' names."""
    delimiter, header_line, header = _find_header(text, name)
    if len(header) == 1:
        delimiter = "\0"  # With one column, a comma can only be text.
    names = [columns.plain_name(cell) for cell in header]
    for column in filter(None, names):
        if names.count(column) > 1:
            message = f"the column {column!r} is there twice. Rename or drop one."
            raise BadInput(place(name, header_line), message)
    last_named = max(number for number, column in enumerate(names) if column)
    for line, cells in _rows(text, name, delimiter, header_line):
        if line == header_line:
            continue
        if cells == header:
            tell(f"{place(name, line)}: skipped, since it repeats the header.")
        elif any(cells[last_named + 1 :]):
            message = f"has {len(cells)} cells under {last_named + 1} columns. {QUOTING}"
            raise BadInput(place(name, line), message)
        else:
            cells += [""] * (len(names) - len(cells))
            labels = (column or f"column {number}" for number, column in enumerate(names, 1))
            pairs = zip(labels, names, cells, strict=False)
            yield line, {label: cell for label, column, cell in pairs if column or cell}
    if "".join(islice(io.StringIO(text), header_line - 1)).strip(f'{DELIMITERS}" \n'):
        tell(f"{name}: skipped what is above the header, which is on line {header_line}.")


def _find_header(text: str, name: str) -> tuple[str, int, list[str]]:
    """The delimiter and the row that give the most known column names; the first of equals."""
    best, found = 0, None
    for delimiter in DELIMITERS:
        with suppress(BadInput):  # Read with the wrong delimiter, any row may look broken.
            for line, cells in islice(
                _rows(text, name, delimiter, strict=False), HEADER_WITHIN_ROWS
            ):
                known = sum(columns.plain_name(cell) in columns.KNOWN for cell in cells)
                if known > best:
                    best, found = known, (delimiter, line, cells)
    if not found:
        message = (
            f"has no header. Add a first row that names the columns (up to {MAX_COLUMNS:,}): "
            "`input`, and `id` and `title` if you have them. "
            "For one scenario a line with no header, use a .txt file."
        )
        raise BadInput(place(name, 1), message)
    return found


def _rows(
    text: str, name: str, delimiter: str, first_line: int = 1, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each row that isn't empty, with the line that it starts on."""
    lines = islice(io.StringIO(text), first_line - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for row in reader:
            if len(row) > MAX_COLUMNS:
                message = f"has more than the limit of {MAX_COLUMNS:,} cells. {QUOTING}"
                raise BadInput(place(name, line), message)
            if "".join(row).strip():
                yield line, [cell.strip() for cell in row]
            line = first_line + reader.line_num
    except csv.Error:
        message = f"has a quote that isn't closed, or that closes before its cell ends. {QUOTING}"
        raise BadInput(place(name, line), message) from None
