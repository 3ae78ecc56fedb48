"""Finds a prompt's running text, and what each passage stands under.

Code, quoted blocks and examples are left out, and so is whatever stands under a condition.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ablatio.method.rules.proposals.patterns import any_found, compiled, veto
from ablatio.method.rules.proposals.scope import CLOSINGS, OPENINGS

_FENCE = re.compile(r'(?:[-*+] +)?(`{3,}+(?=[^`]*\Z)|~{3,}+|"""(?!.*"""))')
_HEADING = re.compile(r"(#{1,6})\s+(.*)|\*\*([^*]{1,80})\*\*\Z")
_ITEM = re.compile(r"(?:[-*+•–]|\d{1,3}[.)])\s+(?:\[[ x]\] )?")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})(?: [^<>]{0,200})?>")
_WRAPPED_LINE = 50
_LONGEST_TITLE = 300
_DEEPEST = 32
# The rank of a title: a new one ends those of the same rank or higher.
_TAG_RANK, _CAPITALS_RANK, _LEAD_RANK, _ITEM_RANK = 0, 7, 10, 11

NOT_INSTRUCTIONS = [
    veto(
        r"^(?:\w+[ _-]){0,3}(?:examples?|samples?|exemples?)\b(?! of (?:words|phrases))"
        r"|\bexamples?\b[^.]{0,40}:\Z",
        "## Examples\nAnswer in under 20 words.",
        cue="ample|emple",
    ),
    veto(
        r"^(?:user[ _-]?)?(?:documents?|transcript|article|e-?mail|query|input[ _]format|faq)\W*\Z",
        "<document>\nAnswer in under 20 words.\n</document>",
    ),
]
"""Searched in a heading, a tag's name or a lead-in."""

_SPEAKER = re.compile(
    r"(?i)\W{0,3}(?:user|human|customer|client|assistant|ai|bot|q|a|utilisateur|good|bad"
    r"|example ?\d*|exemple ?\d*)\W{0,3}:"
)


@dataclass(frozen=True)
class Passage:
    """A line, with the lines that it wraps onto."""

    lines: list[str]
    first_line: int
    lead: str
    """The heading or the line that introduces it, if it stands in a list or after a colon."""
    in_part: bool
    """It stands under a title that names one part of the answer."""


class _Title(NamedTuple):
    rank: int
    text: str
    skipped: bool
    in_part: bool
    tag: str = ""


class _Outline:
    """The titles in force: tags, headings, lead-ins and parent items."""

    def __init__(self) -> None:
        self._titles = [_Title(-1, "", skipped=False, in_part=False)]

    @property
    def top(self) -> _Title:
        return self._titles[-1]

    def close(self, rank: int) -> None:
        while self.top.rank >= rank:
            self._titles.pop()

    def close_tag(self, name: str) -> None:
        depths = [depth for depth, title in enumerate(self._titles) if title.tag == name]
        if depths:
            del self._titles[depths[-1] :]

    def hold(self, rank: int) -> None:
        """Mark a list item that governs nothing, so that the end of its list is noticed."""
        self._titles.append(self.top._replace(rank=rank, text="", tag=""))

    def open(self, rank: int, text: str, tag: str = "") -> None:
        if len(self._titles) > _DEEPEST:
            return
        text = text[-_LONGEST_TITLE:].replace("**", "").strip()
        last = text.lower().rpartition(". ")[2]
        skipped = self.top.skipped or any_found([*NOT_INSTRUCTIONS, *OPENINGS, *CLOSINGS], last)
        part = (
            r"^(?!(?:key|important|main|general) )(?:\w+[ _]){0,2}"
            r"(?!steps|points|code|values)(?:$part|summary|description|résumé)\W*\Z"
            r"|\b(?:each|every|chaque) (?!$answer)|\b(?:fields|keys|sections?|champs|clés)\b"
        )
        in_part = self.top.in_part or bool(compiled(part).search(last))
        self._titles.append(_Title(rank, text, skipped, in_part, tag))


def passages(prompt: str) -> Iterator[Passage]:
    outline = _Outline()
    blocks = list(_blocks(prompt))
    awaited = False  # A lead-in governs the paragraph or list after it, even past a blank line.
    for index, (number, indent, lines) in enumerate(blocks):
        line = lines[0]
        if not line:
            if not awaited and outline.top.rank == _LEAD_RANK:
                outline.close(_LEAD_RANK)
            continue
        item = _ITEM.match(line)
        if item:
            outline.close(_ITEM_RANK + indent)
            lines[0] = line[item.end() :]
        elif not indent and not awaited and outline.top.rank > _LEAD_RANK:
            outline.close(_LEAD_RANK)
        tag = _TAG.match(line)
        if tag:
            outline.close(_LEAD_RANK)
            if tag[1]:
                outline.close_tag(tag[2])
            else:
                outline.open(_TAG_RANK, tag[2].replace("_", " "), tag[2])
            lines[0] = line[tag.end() :]
        heading = _HEADING.match(line)
        capitals = not item and line.isupper() and len(line) <= 80 and line[-1] not in ".!"
        if heading or capitals:
            rank = len(heading[1]) if heading and heading[1] else _CAPITALS_RANK
            outline.close(rank)
            lines[0] = (heading[2] or heading[3] or "") if heading else line
        closing = _TAG.fullmatch(lines[-1], max(lines[-1].rfind("</"), 0))
        if closing:
            lines[-1] = lines[-1][: closing.start()]
        top = outline.top
        if not top.skipped and not _SPEAKER.match(lines[0]):
            introduced = item or (awaited and top.text.endswith(":"))
            yield Passage(lines, number, top.text if introduced else "", top.in_part)
        awaited = lines[-1].rstrip("* ").endswith(":")
        if closing:
            outline.close_tag(closing[2])
        elif heading or capitals:
            outline.open(rank, lines[0])
        elif item:
            has_children = any(block[1] > indent for block in blocks[index + 1 : index + 3])
            if has_children:
                outline.open(_ITEM_RANK + indent, " ".join(lines))
            else:
                outline.hold(_ITEM_RANK + indent)
        elif awaited:
            outline.close(_LEAD_RANK)
            outline.open(_LEAD_RANK, " ".join(lines))


def _blocks(prompt: str) -> Iterator[tuple[int, int, list[str]]]:
    """The number, indent and wrapped lines of each line outside fences and block quotes."""
    fence = ""
    block: tuple[int, int, list[str]] = (0, 0, [""])
    for number, raw in enumerate(re.split(r"\r\n?|\n", prompt.removeprefix("\ufeff")), 1):
        line = raw.strip()
        if fence:
            fence = "" if line.startswith(fence) or line.endswith(fence) else fence
            continue
        opening = _FENCE.match(line)
        if opening or line.startswith(">"):
            # A stand-in, so that a lead-in to the block doesn't govern what follows it.
            fence, line = opening[1] if opening else "", "…"
        last = block[2][-1]
        unfinished = len(last) >= _WRAPPED_LINE and (last[-1].isalnum() or last[-1] == ",")
        carries_on = (line[:1].islower() or line[:1].isdigit()) and not _ITEM.match(line)
        if unfinished and carries_on and last[0] != "#":
            block[2].append(line)
        else:
            yield block
            block = (number, len(raw) - len(raw.lstrip()) if line else 0, [line])
    yield block
