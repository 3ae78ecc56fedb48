"""Chooses the cuts for a granularity and makes segments of what lies between them."""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise

from ablatio.errors import BadInput
from ablatio.method import limits
from ablatio.method.evidence import Embed
from ablatio.method.prompt.segmentation import cuts, topics
from ablatio.method.prompt.segmentation.lines import read_lines
from ablatio.method.prompt.segmentation.pieces import Piece, cut_up, join_fragments
from ablatio.method.prompt.segmentation.spans import Span, Spans, next_text
from ablatio.method.prompt.segmentation.tags import Pair, find_pairs
from ablatio.method.spec import Granularity, Segment

# An XML block is opened when a single verdict on all of it would say little.
LARGE_BLOCK_SHARE = 0.75
LONG_BLOCK_CHARS = 2_000
LONG_BLOCK_PARTS = 4

_LINE_BREAKS = re.compile(r"[\r\n](?:\s*[\r\n])?")


def split(prompt: str, granularity: Granularity, embed: Embed | None = None) -> list[Segment]:
    """Segments that `assemble` turns back into the prompt. Only `semantic` needs `embed`."""
    _check_size(prompt)
    lines, fences = read_lines(prompt)
    pairs = find_pairs(prompt, (line.start for line in lines), fences)
    if granularity == "section":
        firm = set(cuts.at_sections(lines, pairs))
    else:
        firm = {*cuts.at_titles(lines), *cuts.at_blank_lines(lines)}
        firm.update(cuts.around_blocks(lines, pairs))
    offsets = set(firm)
    if granularity == "line":
        offsets = {*cuts.at_titles(lines), *(line.start for line in cuts.at_lines(lines, fences))}
    elif granularity == "semantic":
        offsets.update(topics.at_sentences(prompt, list(cuts.at_lines(lines, fences))))

    opened, whole = _sort_blocks(prompt, pairs, sorted(offsets), granularity == "line")
    tags = [tag for pair in opened for tag in pair]
    firm.update(edges := {edge for start, end in tags for edge in (start, next_text(prompt, end))})
    unbroken = Spans([*fences, *whole, *tags])
    offsets = (offsets | edges | {lines[0].start}) - {len(prompt)}
    starts = sorted(offset for offset in offsets if not unbroken.cut_by(offset))
    if granularity == "semantic":
        if embed is None:
            raise ValueError("`granularity: semantic` needs an embedding function.")
        starts = topics.at_new_topics(prompt, starts, firm, embed)

    pieces = join_fragments(cut_up(prompt, starts, lines, opened), granularity == "line")
    if all(piece.pinned for piece in pieces):
        pieces = cut_up(prompt, starts[:1], lines, [])
    if len(pieces) > limits.MAX_SEGMENTS:
        coarser = "" if granularity == "section" else "Use `granularity: section`, or "
        message = (
            f"splits into {len(pieces):,} segments; the limit is {limits.MAX_SEGMENTS:,}. "
            f"{coarser}{'give' if coarser else 'Give'} fewer, larger `segments` of your own."
        )
        raise BadInput("prompt", message)
    return _segments(prompt, pieces)


def _check_size(prompt: str) -> None:
    if not prompt.strip():
        raise BadInput("prompt", "must not be empty.")
    if len(prompt) > limits.MAX_PROMPT_CHARS:
        message = f"is longer than the limit of {limits.MAX_PROMPT_CHARS:,} characters."
        raise BadInput("prompt", message)
    if max(prompt.count("\n"), prompt.count("\r")) > limits.MAX_PROMPT_LINES:
        message = (
            f"has more than the limit of {limits.MAX_PROMPT_LINES:,} lines for splitting. "
            "Give `segments` of your own."
        )
        raise BadInput("prompt", message)


def _sort_blocks(
    prompt: str, pairs: list[Pair], offsets: list[int], open_all: bool
) -> tuple[list[Pair], list[Span]]:
    """The blocks whose inside is split, and the spans of those that stay whole."""
    opened: list[Pair] = []
    whole: list[Span] = []
    whole_until, total = 0, len(prompt.strip())
    for pair in pairs:
        start, end = pair.span
        inside = next_text(prompt, pair.opening[1])
        parts = 1 + bisect_left(offsets, pair.closing[0]) - bisect_right(offsets, inside)
        is_long = end - start >= LONG_BLOCK_CHARS and parts >= LONG_BLOCK_PARTS
        is_large = end - start >= LARGE_BLOCK_SHARE * total
        if start >= whole_until and parts > 1 and (open_all or is_long or is_large):
            opened.append(pair)
        else:
            whole.append(pair.span)
            whole_until = max(whole_until, end)
    return opened, whole


def _segments(prompt: str, pieces: list[Piece]) -> list[Segment]:
    """Indentation and trailing spaces go with their line, so that no removal can move them."""
    edges = [0, *(edge for piece in pieces for edge in (piece.start, piece.end)), len(prompt)]
    gaps = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if breaks := _LINE_BREAKS.search(prompt, start, end):
            gaps.append(breaks.span())
        else:
            gaps.append((start, end) if start else (0, 0))
    return [
        Segment(
            id=f"S{number}",
            text=prompt[ahead[1] : behind[0]],
            pinned=piece.pinned,
            before=prompt[: ahead[1]] if number == 1 else "",
            after=prompt[behind[0] : behind[1] if number < len(pieces) else None],
            lines=(piece.lines[0].index + 1, piece.lines[-1].index + 1),
        )
        for number, (piece, (ahead, behind)) in enumerate(
            zip(pieces, pairwise(gaps), strict=True), 1
        )
    ]
