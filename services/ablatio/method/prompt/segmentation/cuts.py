"""The offsets at which each granularity would start a segment, fences and tags aside."""

from collections.abc import Iterator
from itertools import pairwise

from ablatio.method.prompt.segmentation.lines import Kind, Line
from ablatio.method.prompt.segmentation.spans import Span, Spans
from ablatio.method.prompt.segmentation.tags import Pair


def at_titles(lines: list[Line]) -> list[int]:
    kind = Kind.TITLE if any(line.kind is Kind.TITLE for line in lines) else Kind.LABEL
    starts = []
    for number, line in enumerate(lines):
        if line.kind is kind:
            # A banner's upper rule belongs to it; the underline of the title before does not.
            above = lines[max(number - 2, 0) : number]
            has_rule = above and above[-1].kind is Kind.ORNAMENT and line.follows(above[-1])
            starts.append(above[-1].start if has_rule and above[0].kind is not kind else line.start)
    return starts


def at_blank_lines(lines: list[Line]) -> Iterator[int]:
    return (line.start for previous, line in pairwise(lines) if not line.follows(previous))


def around_blocks(lines: list[Line], pairs: list[Pair]) -> Iterator[int]:
    """Around each pair of tags that has its lines to itself. A lead-in stays with its block."""
    first = {line.start: number for number, line in enumerate(lines)}
    last = {line.end: number for number, line in enumerate(lines)}
    for start, end in (pair.span for pair in pairs):
        if start in first and end in last:
            if not (first[start] and lines[first[start] - 1].text.endswith((":", "："))):
                yield start
            if last[end] + 1 < len(lines):
                yield lines[last[end] + 1].start


def at_sections(lines: list[Line], pairs: list[Pair]) -> list[int]:
    """At titles. Ahead of the first title, XML blocks are the sections."""
    titles, blocks = at_titles(lines), Spans(pair.span for pair in pairs)
    first = next((title for title in titles if not blocks.cut_by(title)), lines[-1].end)
    return titles + [offset for offset in around_blocks(lines, pairs) if offset < first]


def at_lines(lines: list[Line], fences: list[Span]) -> Iterator[Line]:
    """The first line of each list item, table, fence, quotation and line of text."""
    code = Spans(fences)
    parent: Line | None = None
    for previous, line in zip([None, *lines], lines, strict=False):
        if code.cut_by(line.start) or (parent and line.indent > parent.indent):
            continue
        if previous and _belongs_to(line, previous):
            continue
        yield line
        # What is indented below an item makes no sense without it, nor does the inside of JSON.
        parent = line if line.kind is Kind.ITEM or line.text.endswith(("{", "[")) else None


def _belongs_to(line: Line, previous: Line) -> bool:
    if not line.follows(previous):
        return False
    if line.kind is Kind.TEXT:
        in_quotation = line.text[0] == previous.text[0] == ">"
        return in_quotation or line.text[0] in "}]" or line.continues(previous)
    return line.kind is Kind.ORNAMENT or line.kind is previous.kind is Kind.ROW
