"""Reads scenario files. What a scenario has no place for is left out, and the user is told."""

import logging
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import PurePath
from typing import Any

from ablatio.errors import BadInput
from ablatio.files.documents import parse_json
from ablatio.files.records import LeftOut, scenario_fields
from ablatio.files.tables import table_rows
from ablatio.files.text import decode, place
from ablatio.files.yaml_reader import parse_document
from ablatio.method.limits import MAX_SCENARIOS
from ablatio.method.spec import Scenario, fill_ids
from ablatio.method.validation import parse

Tell = Callable[[str], None]
Where = Callable[[], str]
"""A record's place in its file. Finding it may be slow, and only a mistake needs it."""
Records = Iterator[tuple[Where, Any]]

LIST_KEYS = ("scenarios", "tests")
MOST_NAMED = 10

_TEXT_LINE = re.compile(r"\S[^\n]*")
_log = logging.getLogger(__name__)


def parse_scenarios(data: bytes, name: str, tell: Tell = _log.warning) -> list[Scenario]:
    """The format is that of the name's ending. `tell` hears of all that is left out."""
    reader = _READERS.get(PurePath(name).suffix.lower())
    if reader is None:
        message = f'must end in one of {", ".join(_READERS)}. Save a spreadsheet as "CSV UTF-8".'
        raise BadInput(name, message)
    # One line ending, so that a line break in a cell is the same wherever the file was saved.
    text = decode(data, name).replace("\r\n", "\n").replace("\r", "\n")
    records = list(islice(reader(text, name, tell), MAX_SCENARIOS + 1)) if text.strip() else []
    if not records:
        raise BadInput(name, "has no scenarios.")
    if len(records) > MAX_SCENARIOS:
        raise BadInput(name, f"has more than the limit of {MAX_SCENARIOS:,} scenarios.")
    left_out: LeftOut = {}
    scenarios = [_scenario(record, where, left_out) for where, record in records]
    _refuse_repeated_ids(scenarios, [where for where, _ in records])
    if left_out:
        more = ", and more" if len(left_out) > MOST_NAMED else ""
        tell(f"{name}: not used: {', '.join(islice(left_out, MOST_NAMED))}{more}.")
    ids = fill_ids([scenario.id or None for scenario in scenarios], "T")
    return [s.model_copy(update={"id": id}) for s, id in zip(scenarios, ids, strict=True)]


def _scenario(record: Any, where: Where, left_out: LeftOut) -> Scenario:
    try:
        return parse(Scenario, scenario_fields(record, left_out))
    except BadInput as error:
        problem = error.problems[0]
        raise BadInput(", ".join(filter(None, (where(), problem.field))), problem.message) from None


def _refuse_repeated_ids(scenarios: list[Scenario], places: list[Where]) -> None:
    first: dict[str, Where] = {}
    for scenario, where in zip(scenarios, places, strict=True):
        if scenario.id in first:
            message = (
                f"the id {scenario.id!r} is also at {first[scenario.id]()}. Rename or drop one."
            )
            raise BadInput(where(), message)
        if scenario.id:
            first[scenario.id] = where


def _at(name: str, line: int) -> Where:
    return lambda: place(name, line)


def _numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    line, counted = 1, 0
    for match in _TEXT_LINE.finditer(text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        yield line, match[0].rstrip()


def _text_records(text: str, name: str, tell: Tell) -> Records:
    return ((_at(name, line), content) for line, content in _numbered_lines(text))


def _json_line_records(text: str, name: str, tell: Tell) -> Records:
    for line, content in _numbered_lines(text):
        if content in ("[", "{"):
            message = "must have one whole scenario on each line. End a JSON file's name in .json."
            raise BadInput(place(name, line), message)
        yield _at(name, line), parse_json(content, name, line)


def _table_records(text: str, name: str, tell: Tell) -> Records:
    return ((_at(name, line), row) for line, row in table_rows(text, name, tell))


def _document_records(text: str, name: str, tell: Tell) -> Records:
    """A list, at the top or under one of LIST_KEYS."""
    items, line_of = parse_document(text, name)
    key = ""
    if isinstance(items, dict):
        key = next((key for key in items if key.lower() in LIST_KEYS), "")
        if key and len(items) > 1:
            tell(f"{name}: only `{key}` is used.")
        items = items.get(key)
    if not isinstance(items, list):
        raise BadInput(name, "must hold a list of scenarios, at the top or under `scenarios`.")

    def at(index: int) -> Where:
        return lambda: f"{place(name, line_of(f'{key}[{index}]'))}, item {index + 1}"

    return ((at(index), item) for index, item in enumerate(items))


_READERS: dict[str, Callable[[str, str, Tell], Records]] = {
    ".txt": _text_records,
    ".csv": _table_records,
    ".tsv": _table_records,
    ".jsonl": _json_line_records,
    ".ndjson": _json_line_records,
    ".json": _document_records,
    ".yaml": _document_records,
    ".yml": _document_records,
}
