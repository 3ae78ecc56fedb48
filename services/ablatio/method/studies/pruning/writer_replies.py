"""Takes the texts that a writer offers out of its reply, whatever it wrapped them in."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ablatio.method.text import well_formed

_LONGEST_REPLY = 20_000
_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[\w-]*[ \t]*$", re.MULTILINE)
_JSON_START = re.compile(r"^[ \t]*[\[{]", re.MULTILINE)
_LIST_MARK = re.compile(
    r"(?:\*\*)?(?:[-*+•–]\s|\(?\d{1,2}(?:[.):]\*{0,2}\s|[．、）]|\.(?=[^\W\d])))"
)
_LABEL = re.compile(
    r"[*_]{0,2}(?:the )?(?:user(?: message)?|customer|message|question|probe|q|opposite(?: line)?"
    r"|new line|rewritten(?: line)?)(?: ?\d)?[*_]{0,2}[:：][*_]{0,2}\s*",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"[^\"“]{0,80}\b(?:opposite|contrary)\b[^:]{0,200}:\s+(?=\S)", re.IGNORECASE)
_QUOTED_WITH_NOTE = re.compile(r"""(["“][^"“”]+["”])\s+(?:\(.*\)|[-–—] .*)""")
_WRAPPERS = ('""', "“”", "„“", "«»", "「」", "''", "‘’", "``", "**", "__")
_TEXT_KEYS = (
    "opposite",
    "probes",
    "messages",
    "questions",
    "message",
    "question",
    "input",
    "probe",
    "text",
    "content",
)


class Offered(NamedTuple):
    text: str
    listed: bool
    """It was an item of a list, or was labelled or quoted: not just a line of prose."""


def offered_texts(reply: str) -> list[Offered]:
    """In the reply's order, without list marks, labels and quotes."""
    reply = _FENCE.sub("", _THINKING.sub("", well_formed(reply))[:_LONGEST_REPLY]).strip()
    if (texts := _from_json(reply)) is not None:
        return [Offered(_bare(" ".join(text.split())), True) for text in texts if text.strip()]
    lines = (line.strip() for line in reply.splitlines())
    return [Offered(bare, bare != line) for line in lines if (bare := _bare(line))]


def _bare(line: str) -> str:
    for prefix in (_LIST_MARK, _LABEL, _LEAD_IN):
        if found := prefix.match(line):
            line = line[found.end() :].strip()
    if noted := _QUOTED_WITH_NOTE.fullmatch(line):
        line = noted[1]
    while len(line) > 1 and line[0] + line[-1] in _WRAPPERS:
        # `"Sale" means "cheap"` is not in quotes.
        if line[0] not in "*_'" and line[0] in line[1:-1].replace('\\"', ""):
            break
        line = line[1:-1].replace('\\"', '"').strip()
    return line


def _from_json(reply: str) -> list[str] | None:
    if not (start := _JSON_START.search(reply)):
        return None
    try:
        value, _ = json.JSONDecoder().raw_decode(reply, start.end() - 1)
        return [well_formed(text) for text in _strings(value)]
    except (ValueError, RecursionError):
        return None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict) and "error" not in value:
        named = [value[key] for key in _TEXT_KEYS if key in value]
        yield from _strings(named[:1] or list(value.values()))
