"""Finds the tags and comments that give a prompt its structure, as against those in a sentence."""

import re
from bisect import bisect_right
from collections import defaultdict

from ablatio.method.prompt.segmentation.lines import Line
from ablatio.method.prompt.segmentation.spans import Span
from ablatio.method.prompt.segmentation.tags import Pair, find_pairs

LONGEST_MARKER = 80

_BEGINS = re.compile(r"(?i)(?<![a-z])(?:start|begin)(?![a-z])")
_ENDS = re.compile(r"(?i)^/|(?<![a-z])(?:end|stop)(?![a-z])")


def find_marks(
    prompt: str, lines: list[Line], fences: list[Span], segment_starts: list[int]
) -> tuple[list[Pair], list[Span]]:
    """The pairs of tags or of marker comments around a block, and the other comments that have
    their lines to themselves."""
    found = find_pairs(prompt, (line.start for line in lines), fences)
    tags = [tag for pair in found for tag in pair]
    # A tag that stands right beside another counts as being at the edge of a line.
    leading = {line.start for line in lines} | {end for _, end in tags}
    trailing = {line.end for line in lines} | {start for start, _ in tags}
    pairs: list[Pair] = []
    comments: list[Span] = []
    for pair in found:
        start, end = pair.span
        if comments and start < comments[-1][1]:
            continue
        if prompt.startswith("<!--", start):
            if start in leading and end in trailing:
                comments.append(pair.span)
        elif _encloses_block(pair, leading, trailing) or (
            bisect_right(segment_starts, start) != bisect_right(segment_starts, end - 1)
        ):
            pairs.append(pair)
    markers = _pair_markers(prompt, comments)
    paired = {comment for pair in markers for comment in pair}
    return pairs + markers, [comment for comment in comments if comment not in paired]


def _encloses_block(pair: Pair, leading: set[int], trailing: set[int]) -> bool:
    if pair.opening[1] == pair.closing[0]:
        return pair.opening[0] in leading and pair.closing[1] in trailing
    return all(start in leading or end in trailing for start, end in pair)


def _pair_markers(prompt: str, comments: list[Span]) -> list[Pair]:
    """`<!-- START -->` with `<!-- END -->`, and `<!-- tone -->` with `<!-- /tone -->`."""
    pairs = []
    begun: list[Span] = []
    named: defaultdict[str, list[Span]] = defaultdict(list)
    for comment in comments:
        text = prompt[comment[0] + len("<!--") : comment[1] - len("-->")].strip()
        if len(text) > LONGEST_MARKER or text.endswith("."):
            continue
        if _BEGINS.search(text):
            begun.append(comment)
        elif not _ENDS.search(text):
            named[text.lower()].append(comment)
        elif opened := named[_ENDS.sub("", text).strip(" :").lower()] or begun:
            pairs.append(Pair(opened.pop(), comment))
    return pairs
