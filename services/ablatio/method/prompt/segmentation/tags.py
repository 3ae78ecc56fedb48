"""Finds the pairs of XML-style tags in a prompt."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ablatio.method.prompt.segmentation.spans import Span, Spans

_TAG_OR_CODE = re.compile(
    r"`[^`\r\n]*+`|<(?P<slash>/)?(?P<name>[^\W\d][\w:.-]*+)(?:\s[^<>]*+)?(?<!/)>|<!--|-->"
)


class Pair(NamedTuple):
    opening: Span
    closing: Span

    @property
    def span(self) -> Span:
        return self.opening[0], self.closing[1]


def find_pairs(prompt: str, line_starts: Iterable[int], fences: list[Span]) -> list[Pair]:
    """In the order of their opening tags. A tag with no partner, or in code, is plain text."""
    starts = set(line_starts)
    leading: defaultdict[str, list[Span]] = defaultdict(list)
    inline: defaultdict[str, list[Span]] = defaultdict(list)
    # A fence that is never closed runs to the end, and must not hide the end of its block.
    end = len(prompt.rstrip())
    unclosed = fences and fences[-1][1] == end and not prompt.endswith(("```", "~~~"), 0, end)
    left_open, code = fences[-1][0] if unclosed else end, Spans(fences)
    pairs = []
    for tag in _TAG_OR_CODE.finditer(prompt):
        if tag[0][0] == "`":
            continue
        name = (tag["name"] or "--").lower()
        in_code = code.cut_by(tag.start())
        if not tag["slash"] and tag[0] != "-->":
            if not in_code:
                (leading if tag.start() in starts else inline)[name].append(tag.span())
        elif not in_code or tag.start() > left_open:
            stacks = [stack for stack in (leading[name], inline[name]) if stack]
            if stacks:
                # A closing tag that leads its line ends a block, not a mention inside it.
                stack = stacks[0] if tag.start() in starts else max(stacks, key=lambda s: s[-1])
                pairs.append(Pair(stack.pop(), tag.span()))
    return sorted(pairs)
