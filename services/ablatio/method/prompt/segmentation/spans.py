"""Stretches of a prompt, by character offsets."""

import re
from bisect import bisect_left
from collections.abc import Iterable

Span = tuple[int, int]

_WHITE_SPACE = re.compile(r"\s*")


class Spans:
    """Stretches that must stay whole. They may nest and overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts: list[int] = []
        self._furthest_ends = [0]
        for start, end in sorted(spans):
            self._starts.append(start)
            self._furthest_ends.append(max(end, self._furthest_ends[-1]))

    def cut_by(self, offset: int) -> bool:
        return offset < self._furthest_ends[bisect_left(self._starts, offset)]


def next_text(prompt: str, offset: int) -> int:
    """The first offset from here on that is not white space."""
    match = _WHITE_SPACE.match(prompt, offset)
    return match.end() if match else offset
