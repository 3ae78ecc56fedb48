"""Says what each line of a prompt is, from a Markdown parser's positions.

Prompts are only nearly Markdown: they are indented inside XML tags, nest fences of one length,
and have titles and bullets that Markdown doesn't know. So the parser reads a view of the prompt
with the same lines, flat and mended. Nothing nests in that view, which also keeps the time linear.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto

from markdown_it import MarkdownIt

LONGEST_TITLE = 80
SHORTEST_WRAPPED_LINE = 40

_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_NUMBER = r"(?:\d{1,9}[.)]\s|\d{1,3}[、）]|[(（]\w{1,3}[)）]|[a-z]\)\s|[一二三四五六七八九十]+、)"
BULLET = re.compile(rf"[-*+–—]\s|[•◦▪●‣·・]|{_NUMBER}")
_TAGS = r"(?>(?:<[^<>]*+>\s*+)*)"
_ONLY_TAGS = re.compile(_TAGS)
_FENCE = re.compile(rf"(?:[-*+]\s+|\d+[.)]\s+)?{_TAGS}(`{{3,}}+|~{{3,}}+){_TAGS}([^`]*+)")
_FENCE_AFTER_TEXT = re.compile(r"[^`]*[:：]\s*+(`{3,}+)(\w*+)")
_TABLE_RULE = re.compile(r"[|: \t]*+-[-|: \t]*+")
_LABEL = re.compile(r"(\*\*|__)[^*_]+(?<![.!?。！？])\1\s*[:：]?|【[^【】]+】[:：]?|#\w.*:|##+\w.*")
_SENTENCE_END = re.compile(r"[.!?:;…。！？：；][\s\"'”’»)）」*_`]*+\Z")


class Kind(Enum):
    TEXT = auto()
    TITLE = auto()
    LABEL = auto()
    """In bold, in 【】 or as `##Rules`: a title only in a prompt that has no better ones."""
    ITEM = auto()
    ROW = auto()
    FENCE = auto()
    TAGS = auto()
    ORNAMENT = auto()
    """A rule or an underline."""


@dataclass(slots=True)
class Line:
    """A line that is not blank. `start` and `text` leave out the white space around it."""

    index: int
    start: int
    text: str
    indent: int
    kind: Kind = Kind.TEXT

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def ends_sentence(self) -> bool:
        return bool(_SENTENCE_END.search(self.text[-10:]))

    def follows(self, previous: "Line") -> bool:
        """With no blank line between them."""
        return self.index == previous.index + 1

    def continues(self, previous: "Line") -> bool:
        """Whether the two are one sentence, wrapped by hand."""
        if not self.follows(previous) or previous.kind not in (Kind.TEXT, Kind.ITEM):
            return False
        if previous.text.endswith((",", "，", "、")):
            return True
        if previous.ends_sentence:
            return False
        if len(previous.text) < SHORTEST_WRAPPED_LINE:
            return previous.kind is Kind.ITEM and self.text[0].islower()
        return self.text[0].islower() or any(stop in self.text for stop in ".!?。")


def read_lines(prompt: str) -> tuple[list[Line], list[tuple[int, int]]]:
    """The lines that are not blank, and where each code fence starts and ends."""
    by_index: dict[int, Line] = {}
    for index, match in enumerate(_LINE.finditer(prompt)):
        if text := match[1].strip():
            indent = match[1][: len(match[1]) - len(match[1].lstrip())]
            start = match.start() + len(indent)
            by_index[index] = Line(index, start, text, len(indent.expandtabs(4)))
    lines = list(by_index.values())
    parser = MarkdownIt("zero").enable(["fence", "heading", "lheading", "hr", "table"])
    fences = []
    for token in parser.disable("inline").parse(_view(lines)):
        if token.map is None or token.type not in ("fence", "heading_open", "table_open"):
            continue
        block = [by_index[index] for index in range(*token.map) if index in by_index]
        if token.type == "fence":
            fences.append(_mark_fence(block, token.markup))
        elif token.type == "table_open":
            for line in block:
                line.kind = Kind.ROW if "|" in line.text else Kind.TEXT
        elif len(block) == 1 or _is_underlined_title(block):
            block[0].kind = Kind.TITLE
    _mark_the_rest(lines)
    return lines, fences


def _view(lines: list[Line]) -> str:
    view = [""] * (lines[-1].index + 1)
    for line in lines:
        text = line.text.removeprefix("\ufeff")
        if fence := _FENCE.fullmatch(text):
            text = fence[1] + fence[2]
        elif _ONLY_TAGS.fullmatch(text):
            text = ""
        elif "|" in text and not text.startswith("#"):
            text = "|-|" if _TABLE_RULE.fullmatch(text) else "|x|"  # the cells don't matter
        view[line.index] = text
    _mend_fences(lines, view)
    return "\n".join(view)


def _mend_fences(lines: list[Line], view: list[str]) -> None:
    """Hide the fences within a fence, and open one that starts at the end of a line of text."""
    depth, marker, indent = 0, "", 0
    inner: list[int] = []
    late_opener: Line | None = None
    for line in lines:
        fence = _FENCE.fullmatch(view[line.index])
        if not fence:
            if not depth and _FENCE_AFTER_TEXT.fullmatch(line.text):
                late_opener = line
        elif not depth:
            if late_opener and fence[0].startswith("`") and not fence[2]:
                view[late_opener.index] = fence[1]
            else:
                depth, marker, indent, inner = 1, fence[1], line.indent, []
            late_opener = None
        elif line.indent >= indent + 4:
            inner.append(line.index)
        elif fence[1].startswith(marker):
            depth += 1 if fence[2] else -1
            if depth:
                inner.append(line.index)
            else:
                for index in inner:
                    view[index] = "x"


def _mark_fence(block: list[Line], marker: str) -> tuple[int, int]:
    """Tags that hug the fence are left outside it."""
    for line in block:
        line.kind = Kind.FENCE
    first, last = block[0], block[-1]
    closer = _FENCE.fullmatch(last.text) if last is not first else None
    start = first.start + (first.text.find(marker[:3]) if first.text.startswith("<") else 0)
    return start, last.start + closer.end(1) if closer else last.end


def _is_underlined_title(block: list[Line]) -> bool:
    """Not so a paragraph, a sentence or a list item that happens to have `---` below it."""
    title = block[0].text
    is_sentence = len(title) > LONGEST_TITLE or title.endswith((".", "!", "。", "！"))
    return len(block) == 2 and not is_sentence and not title.startswith(("- ", "* "))


def _mark_the_rest(lines: list[Line]) -> None:
    for number, line in enumerate(lines):
        if line.kind is not Kind.TEXT:
            continue
        if _ONLY_TAGS.fullmatch(line.text):
            line.kind = Kind.TAGS
        elif len(line.text) >= 2 and not line.text.strip("-=_*~#─━═ "):
            line.kind = Kind.ORNAMENT
        elif BULLET.match(line.text):
            line.kind = Kind.TITLE if _is_numbered_title(lines, number) else Kind.ITEM
        elif _is_all_caps(line.text) and not (number and line.continues(lines[number - 1])):
            line.kind = Kind.TITLE
        elif len(line.text) <= LONGEST_TITLE and _LABEL.fullmatch(line.text):
            line.kind = Kind.LABEL


def _is_numbered_title(lines: list[Line], number: int) -> bool:
    """`2. REFUNDS` above its text, as against one item in capitals among the others."""
    line, after = lines[number], lines[number + 1 : number + 2]
    if not (line.text[0].isdigit() and after and _is_all_caps(line.text)):
        return False
    in_a_list = after[0].text[0].isdigit() or (number and line.follows(lines[number - 1]))
    return not in_a_list


def _is_all_caps(text: str) -> bool:
    if not (3 <= len(text) <= LONGEST_TITLE and text.isupper()) or text[0] in "<>{|\"'$":
        return False
    # `isupper` passes over letters that have no case, as in 请用JSON回答.
    letters = [character for character in text if character.isalpha()]
    return len(letters) >= 2 and all(map(str.isupper, letters))
