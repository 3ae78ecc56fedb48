"""Puts segments back together as a system prompt."""

from collections.abc import Container, Sequence

from ablatio.method.spec import BLANK_LINE, Segment


def assemble(segments: Sequence[Segment], model: str, without: Container[str] = ()) -> str:
    """The prompt less the named segments; with none named, the original byte for byte.

    Where segments are missing, their neighbours are joined by the widest of the gaps around
    them, so that removing a list's last item doesn't glue the next paragraph to the list.
    """
    pieces: list[str] = []
    gaps: list[str] = []
    for index, segment in enumerate(segments):
        if index:
            after = segments[index - 1].after
            gaps.append((BLANK_LINE if after is None else after) + segment.before)
        text = segment.text_for(model)
        if text and segment.id not in without:
            gap = max(gaps, key=_width) if pieces else segments[0].before
            pieces += [gap, text]
            gaps = []
    return "".join(pieces) + (segments[-1].after or "") if pieces else ""


def _width(gap: str) -> tuple[int, bool]:
    return gap.count("\n") + gap.count("\r") - gap.count("\r\n"), bool(gap)
