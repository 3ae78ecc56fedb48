"""Names a segment by a piece of its text, which survives edits to the prompt as an id does not."""

from collections.abc import Iterator, Sequence

from ablatio.method.prompt.outline import Outline
from ablatio.method.spec import Segment

LENGTHS = (50, 100, 200)
"""In characters. The shortest piece that no other segment holds is taken."""


class SegmentNames:
    def __init__(self, segments: Sequence[Segment], model: str) -> None:
        self._outline = Outline(segments, model)
        self._texts = {segment.id: segment.text_for(model) for segment in segments}
        self._searched = {segment.id: _loosely(_every_text(segment)) for segment in segments}

    def name(self, id: str) -> str:
        """The id itself if other segments hold every piece. What is no id is left as it is."""
        for piece in self._pieces(id) if id in self._texts else ():
            sought = _loosely(piece)
            holders = (other for other, text in self._searched.items() if sought in text)
            if sought and piece not in self._texts and all(other == id for other in holders):
                return piece
        return id

    def _pieces(self, id: str) -> Iterator[str]:
        texts = [*(statement.text for statement in self._outline.statements(id)), self._texts[id]]
        for length in LENGTHS:
            for text in texts:
                line = " ".join(text.split())
                yield line if len(line) <= length else line[:length].rsplit(" ", 1)[0]


def _every_text(segment: Segment) -> str:
    return segment.text if isinstance(segment.text, str) else " ".join(segment.text.values())


def _loosely(text: str) -> str:
    """A name is matched whatever its case, spacing and apostrophes."""
    return "".join(text.casefold().replace("’", "'").split())
