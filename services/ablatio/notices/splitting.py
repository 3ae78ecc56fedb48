"""Splits a message that is too long for a chat service. Nothing is dropped."""

import re

# In order of preference: paragraphs, lines, sentences, words. Each finds the last such place.
_PLACES = [
    re.compile(rf"\s*+.*{place}", re.DOTALL)
    for place in (r"\n[^\S\n]*\n", r"\n", r"(?:[.!?…][\"'”’)]?\s|[。！？])", r"\s")
]


def split_message(text: str, limit: int) -> list[str]:
    """Pieces that join to `text`, each at most `limit` long, also where an emoji counts as two."""
    pieces = []
    start = 0
    while start < len(text):
        piece = _fitting(text[start : start + limit], limit)
        if start + len(piece) < len(text):
            piece = next((found[0] for place in _PLACES if (found := place.match(piece))), piece)
        pieces.append(piece)
        start += len(piece)
    return pieces


def _fitting(text: str, limit: int) -> str:
    units = 0
    for index, character in enumerate(text):
        units += 2 if character > "\uffff" else 1
        if units > limit and index:
            return text[:index]
    return text
