"""Reads a prompt as a flat list of blocks: headings, list items, lines of text, tags and so on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from ablatio.method.prompt.segmentation.lines import LONGEST_TITLE, Kind, Line, read_lines
from ablatio.method.prompt.segmentation.marks import find_marks
from ablatio.method.prompt.segmentation.spans import Span
from ablatio.method.text import count_words, sentences

# The ranks of the headings that Markdown doesn't know. Its own are 1 to 6.
CAPITALS, BOLD, MARKER = 7, 8, 9
WORDS_IN_A_MARKER = 4

_STOP = re.compile(r"[.!。！][\"'”’)*_`]{0,4}\Z")
_BANNER = re.compile(r"[-=─━═]{2,}+ ?\w.*[-=─━═]{2}")


class Role(Enum):
    HEADING = auto()
    LEAD_IN = auto()
    TEXT = auto()
    ITEM = auto()
    CODE = auto()
    """In a fence, or JSON without one."""
    QUOTATION = auto()
    TABLE_HEADER = auto()
    ROW = auto()
    OPENING = auto()
    CLOSING = auto()
    COMMENT = auto()
    RULE = auto()


@dataclass(slots=True, eq=False)
class Block:
    role: Role
    start: int
    end: int
    indent: int = 0
    attached: bool = False
    """No blank line parts it from the block before."""
    rank: float = 0
    """Of a heading, which ends the headings of the same or a higher number."""
    partner: "Block | None" = None
    """The other tag of a pair."""
    parent: "Block | None" = None
    """What it stands directly under."""
    first_child: "Block | None" = None


def read_blocks(prompt: str, segment_starts: list[int]) -> list[Block]:
    """In order, and not yet nested."""
    if not prompt.strip():
        return []
    lines, fences = read_lines(prompt)
    pairs, comments = find_marks(prompt, lines, fences, segment_starts)
    marks = [_comment(prompt, comment) for comment in comments]
    for pair in pairs:
        opening, closing = Block(Role.OPENING, *pair.opening), Block(Role.CLOSING, *pair.closing)
        opening.partner, closing.partner = closing, opening
        marks += [opening, closing]
    if marks:
        rest = _blank_out(prompt, marks)
        lines = read_lines(rest)[0] if rest.strip() else []
    blocks: list[Block] = []
    previous: Line | None = None
    parts: list[Block | Line] = [*marks, *lines]
    for part in sorted(parts, key=lambda part: part.start):
        if isinstance(part, Block):
            blocks.append(part)
        elif previous and _extends(prompt, blocks[-1], previous, part):
            blocks[-1].end = part.end
        else:
            blocks.append(_block_of(part, attached=bool(previous and part.follows(previous))))
        previous = part if isinstance(part, Line) else None
    return list(_with_lead_ins(prompt, _with_upper_rules(blocks)))


def ends_with_stop(text: str) -> bool:
    return bool(_STOP.search(text[-5:]))


def ends_with_colon(prompt: str, block: Block) -> bool:
    return prompt[max(block.start, block.end - 4) : block.end].rstrip("*_").endswith((":", "："))


def sentence_spans(prompt: str, start: int, end: int) -> Iterator[Span]:
    """A line break inside a block is a wrap, not the end of a sentence."""
    text, offset = prompt[start:end].replace("\r", " ").replace("\n", " "), 0
    for sentence in sentences(text):
        offset = text.index(sentence, offset) + len(sentence)
        yield start + offset - len(sentence), start + offset


def _comment(prompt: str, span: Span) -> Block:
    """A short one, such as `<!-- tone -->`, heads what follows it."""
    text = prompt[span[0] + len("<!--") : span[1] - len("-->")].strip()
    if count_words(text) > WORDS_IN_A_MARKER or ends_with_stop(text):
        return Block(Role.COMMENT, *span)
    return Block(Role.HEADING, *span, rank=MARKER)


def _blank_out(prompt: str, marks: list[Block]) -> str:
    """The prompt with a blank line in the place of each mark, and the same offsets."""
    characters = list(prompt)
    for mark in marks:
        characters[mark.start : mark.end] = "\n\n".rjust(mark.end - mark.start)
    return "".join(characters)


def _block_of(line: Line, attached: bool) -> Block:
    text = line.text.removeprefix("\ufeff")
    role, rank = Role.TEXT, 0
    if line.kind is Kind.TITLE and text[0] == "#":
        role, rank = Role.HEADING, min(len(text) - len(text.lstrip("#")), 6)
    elif line.kind is Kind.TITLE and not ends_with_stop(text):
        role, rank = Role.HEADING, BOLD if text[0] in "*_" else CAPITALS
    elif line.kind is Kind.LABEL:
        role, rank = Role.HEADING, BOLD
    elif line.kind is Kind.TAGS:
        role, rank = Role.HEADING, MARKER
    elif line.kind is Kind.ORNAMENT:
        role = Role.RULE
    elif line.kind is Kind.FENCE or (text[:1] in "{[" and text.endswith(("{", "[", ","))):
        role = Role.CODE
    elif line.kind is Kind.ITEM:
        role = Role.ITEM
    elif line.kind is Kind.ROW or text.startswith("|"):
        role = Role.ROW if attached or line.kind is not Kind.ROW else Role.TABLE_HEADER
    elif text.startswith(">"):
        role = Role.QUOTATION
    elif len(text) <= LONGEST_TITLE and _BANNER.fullmatch(text):
        role, rank = Role.HEADING, CAPITALS
    return Block(role, line.start, line.end, line.indent, attached, rank)


def _extends(prompt: str, block: Block, previous: Line, line: Line) -> bool:
    """Whether the line is more of the block. An underline also settles the block's role."""
    if block.role is Role.CODE and Kind.FENCE in (previous.kind, line.kind):
        closed = previous.start > block.start and not previous.text.strip("`~")
        return previous.kind is line.kind and not (closed and line.text.startswith(("```", "~~~")))
    if not line.follows(previous):
        return False
    if line.kind is Kind.ROW and "-" in line.text and not line.text.strip("|-: \t"):
        block.role = Role.TABLE_HEADER
        return True
    if line.kind is Kind.ORNAMENT:
        is_title = block.role is Role.HEADING
        if is_title and prompt[block.start] not in "#<":
            block.rank = 1 if line.text[0] == "=" else 2
        return is_title
    if block.role is Role.CODE:
        return line.indent > block.indent or line.text[0] in '}]"'
    if block.role is Role.QUOTATION:
        return line.text[0] == ">"
    is_text = line.kind is Kind.TEXT and line.text[0] not in ">|{"
    return block.role in (Role.TEXT, Role.ITEM) and is_text and line.continues(previous)


def _with_upper_rules(blocks: list[Block]) -> list[Block]:
    """The rule right above a heading is part of it."""
    joined: list[Block] = []
    for block in blocks:
        if block.role is Role.HEADING and block.attached and joined[-1].role is Role.RULE:
            block.start = joined.pop().start
        joined.append(block)
    return joined


def _with_lead_ins(prompt: str, blocks: list[Block]) -> Iterator[Block]:
    """The last sentence of a text that ends in a colon is a block of its own."""
    for block in blocks:
        if block.role is Role.TEXT and ends_with_colon(prompt, block):
            spans = list(sentence_spans(prompt, block.start, block.end))
            if len(spans) > 1:
                yield Block(Role.TEXT, block.start, spans[-2][1], block.indent, block.attached)
                block.start, block.attached = spans[-1][0], True
            block.role = Role.LEAD_IN
        yield block
