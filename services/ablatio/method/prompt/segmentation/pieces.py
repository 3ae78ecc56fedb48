"""Joins the pieces between cuts into ones that can stand alone."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ablatio.method.prompt.segmentation.lines import Kind, Line
from ablatio.method.prompt.segmentation.tags import Pair

SHORTEST_SEGMENT = 20
_TITLES = (Kind.TITLE, Kind.LABEL)


@dataclass(slots=True)
class Piece:
    """From its first character to its last that is not white space."""

    start: int
    end: int
    lines: list[Line]
    pinned: bool = False

    @property
    def last_words(self) -> Line | None:
        """Its last line that is more than a rule."""
        return next((line for line in reversed(self.lines) if line.kind is not Kind.ORNAMENT), None)

    @property
    def has_body(self) -> bool:
        return any(line.kind not in (*_TITLES, Kind.ORNAMENT) for line in self.lines)

    def take(self, following: "Piece") -> None:
        self.end = following.end
        self.lines += following.lines
        self.pinned |= following.pinned


def cut_up(prompt: str, starts: list[int], lines: list[Line], opened: list[Pair]) -> list[Piece]:
    """The pieces that begin at these offsets. One that holds a tag of an opened block is pinned."""
    line_starts = [line.start for line in lines]
    pieces = []
    for start, following in pairwise([*starts, len(prompt)]):
        end = start + len(prompt[start:following].rstrip())
        own = lines[bisect_right(line_starts, start) - 1 : bisect_left(line_starts, end)]
        pieces.append(Piece(start, end, own))
    for pair in opened:
        for tag_start, _ in pair:
            pieces[bisect_right(starts, tag_start) - 1].pinned = True
    return pieces


def join_fragments(pieces: list[Piece], by_line: bool) -> list[Piece]:
    """A fragment, or a title with no body, joins the next piece, or the previous one at the end."""
    joined: list[Piece] = []
    for piece, whole in _join_forward(pieces, by_line):
        if not joined:
            joined.append(piece)
        elif joined[-1].pinned:
            # An instruction is never pinned for being short: it would get no verdict.
            if piece.pinned or not piece.has_body:
                joined[-1].take(piece)
            else:
                joined.append(piece)
        elif whole or piece.pinned:
            joined.append(piece)
        else:
            joined[-1].take(piece)
    return joined


def _join_forward(pieces: list[Piece], by_line: bool) -> Iterator[tuple[Piece, bool]]:
    """Each piece with the fragments ahead of it, and whether that makes it whole."""
    waiting: Piece | None = None
    for piece in pieces:
        last = piece.last_words
        closes_block = last is not None and last.text.startswith("</")
        if waiting and piece.pinned and (waiting.has_body or closes_block):
            yield waiting, False
            waiting = None
        if waiting:
            waiting.take(piece)
        waiting = waiting or piece
        if waiting.pinned or (last and _is_whole(waiting, last, by_line)):
            yield waiting, True
            waiting = None
    if waiting:
        yield waiting, False


def _is_whole(piece: Piece, last: Line, by_line: bool) -> bool:
    if last.kind in _TITLES:
        return False
    says_something = last.kind is Kind.ITEM or last.text.endswith((".", "!", "。", "！"))
    return piece.end - piece.start >= SHORTEST_SEGMENT or (by_line and says_something)
