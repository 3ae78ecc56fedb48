"""Cuts a prompt into the sentences that may be instructions, each with its line."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from ablatio.method.rules.proposals.outline import Passage, passages
from ablatio.method.rules.proposals.patterns import compiled
from ablatio.method.rules.proposals.vocabulary import PIECE, QUOTE
from ablatio.method.text import sentences

LONGEST_SENTENCE = 4_000
_CLOSING_QUOTE = "ǁ"  # A quotation that ends in a stop, which may end the sentence around it too.
_QUOTATION = re.compile(
    r"""(?<!\d)"[^"]++"|“[^“”]++”|«[^«»]++»|„[^„“]++“|(?<!`)`[^`]++`(?!`)"""
    r"|(?<![\w'’])['‘](?>(?:[^'‘’]|(?<=\w)['’](?=\w))+)['’](?!\w)"
    rf"|[{QUOTE}{_CLOSING_QUOTE}]"
)
_PLACEHOLDER = re.compile(f"[{QUOTE}{_CLOSING_QUOTE}]")
_AFTER_CLOSING_QUOTE = re.compile(rf"(?<={_CLOSING_QUOTE}) (?= *+[A-ZÀ-Ý])")
_EMPHASIS = re.compile(r"(?<![\w*])[*_]{1,3}(?=[^\s*_),.])|(?<=[^\s*_(])[*_]{1,3}(?![\w*])")
_NAMED_IN_QUOTES = frozenset(["*", "**", "tu", "vous", "du", "sie", "tú", "usted"])
_NEGATIVE_LEAD = (
    r"\b(?:$not|don'ts|$banned)(?: (?:$use|do|allowed to|faire))?"
    r"(?: any of)?(?: the following| these| ce qui suit)?(?: things)? ?:?\Z"
)
_REQUEST = (
    r"\b(?:write|compose|draft|create|generate|rédigez?|écris)(?: me| us)? (?:an?|une?)"
    r"((?: (?!(?:about|for|of|on|to|in|with\w*|that|and|but|the|using|words?|sur|de"
    r"|pour)\b)[\w-]{1,30}){1,5})"
)
_NEGATIVE = r"(?:do |ne \S+ |n'\S+ )?$not\b"
_WORDING_LEAD = (
    r"\b(?:(?:key)?words|phrases?|terms|mots|termes|expressions?|sentence|question|line)\b"
    r"[^:\d]{0,40}:?\Z|\b(?:with|par|say|exactly) ?:\Z"
)


@dataclass(frozen=True)
class Statement:
    """Two that compare equal give the same rules."""

    written: str
    line: int = field(compare=False)
    cased: str
    """With plain spaces and apostrophes, no emphasis, and QUOTE for each quotation."""
    text: str
    """`cased` in lower case, position for position. This is what patterns read."""
    quotes: tuple[str, ...]
    in_part: bool
    """It stands under a title that names one part of the answer."""
    previous: str
    """The `text` of the sentence before it in the same passage."""
    following: tuple[str, ...]
    """The next few sentences in the same passage, as written."""

    def quotes_in(self, start: int, end: int) -> tuple[str, ...]:
        first = self.cased.count(QUOTE, 0, start)
        return self.quotes[first : first + self.cased.count(QUOTE, start, end)]


def statements(prompt: str, cue: re.Pattern[str]) -> Iterator[Statement]:
    """The sentences of those passages that hold the cue, themselves or in their lead-in."""
    piece = _piece_asked_for(prompt)
    for passage in passages(prompt):
        text = " ".join(passage.lines)
        if cue.search(f"{passage.lead} {text}".lower()) or _QUOTATION.search(text):
            yield from _read(passage, text, piece)


def _piece_asked_for(prompt: str) -> re.Pattern[str] | None:
    """Later mentions of the one thing that a prompt opens by asking for."""
    asked = compiled(_REQUEST).findall(prompt[:2_000].lower())
    if len(asked) != 1:
        return None
    names = [name for name in asked[0].split() if not compiled("$part").fullmatch(name)]
    return re.compile(rf"\b(the|your|this|entire|whole) ({'|'.join(names)})\b") if names else None


def _read(passage: Passage, text: str, piece: re.Pattern[str] | None) -> Iterator[Statement]:
    line_ends = list(accumulate(len(line) + 1 for line in passage.lines))
    written = _sentences(text)
    position, previous = 0, ""
    for index, sentence in enumerate(written):
        position = text.find(sentence, position)
        line = passage.first_line + bisect_right(line_ends, position)
        position += len(sentence)
        if len(sentence) > LONGEST_SENTENCE:
            continue
        cased, quotes = _plain(sentence if index else _completed(passage.lead, sentence))
        following = tuple(written[index + 1 : index + 4])
        lower = cased.replace("İ", "I").lower()  # The one letter whose lower case is longer.
        if piece:
            lower = piece.sub(lambda name: f"{name[1]} {PIECE * len(name[2])}", lower)
        yield Statement(sentence, line, cased, lower, quotes, passage.in_part, previous, following)
        previous = lower


def _sentences(text: str) -> list[str]:
    """A stop inside a quotation ends nothing."""
    quotations = iter(_QUOTATION.findall(text))
    masked = _QUOTATION.sub(
        lambda quote: _CLOSING_QUOTE if quote[0][:-1].rstrip()[-1:] in ".!?" else QUOTE, text
    )
    return [
        _PLACEHOLDER.sub(lambda _: next(quotations), sentence)
        for piece in _AFTER_CLOSING_QUOTE.split(masked)
        for sentence in sentences(piece)
    ]


def _completed(lead: str, item: str) -> str:
    """A list item may mean nothing without its lead-in: "Never use these words:", "- delve"."""
    lower = lead.lower().replace("’", "'").rpartition(". ")[2]
    if not lower:
        return item
    if compiled(_WORDING_LEAD).search(lower) and not compiled(r"$write |$not ").match(item.lower()):
        return f"{lead.rpartition('. ')[2].rstrip(': ')}: {item}"
    if compiled(_NEGATIVE_LEAD).search(lower) and not compiled(_NEGATIVE).match(item.lower()):
        return f"never {item}"
    return item


def _plain(sentence: str) -> tuple[str, tuple[str, ...]]:
    quotes = []

    def mask(quotation: re.Match[str]) -> str:
        inside = quotation[0][1:-1].strip()
        if inside.lower() in _NAMED_IN_QUOTES:
            return "asterisks" if "*" in inside else inside
        quotes.append(inside)
        return QUOTE

    masked = _EMPHASIS.sub("", _QUOTATION.sub(mask, sentence))
    return " ".join(masked.replace("’", "'").split()), tuple(quotes)
