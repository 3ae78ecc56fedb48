"""A pattern is a regular expression over one lower-case sentence, with an example."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from ablatio.method.rules.proposals.vocabulary import VOCABULARY

MOST_MATCHES = 8
"""For one pattern in one sentence. Judging a match costs far more than finding it."""


@dataclass(frozen=True)
class Pattern:
    kind: str
    """What a match means to the reader that owns the pattern."""
    regex: str
    example: str
    gives: str = ""
    """The labels of the rules that the example gives, with " | " between them."""
    cue: str = ""
    """A short expression that every match holds. Until it is seen, `regex` isn't compiled."""

    def matches(self, text: str) -> Iterable[re.Match[str]]:
        if not self._cued(text):
            return ()
        return islice(compiled(self.regex).finditer(text), MOST_MATCHES)

    def search(self, text: str) -> re.Match[str] | None:
        return compiled(self.regex).search(text) if self._cued(text) else None

    def _cued(self, text: str) -> bool:
        return not self.cue or compiled(self.cue).search(text) is not None


def veto(regex: str, example: str, cue: str = "") -> Pattern:
    """A pattern that stops a rule from being proposed."""
    return Pattern("veto", regex, example, cue=cue)


@cache
def compiled(regex: str) -> re.Pattern[str]:
    return re.compile(_expand(regex))


def _expand(regex: str) -> str:
    return re.sub(r"\$([a-z]+)", lambda name: f"(?:{_expand(VOCABULARY[name[1]])})", regex)


def matches(patterns: Iterable[Pattern], text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each match with its kind. Where two overlap, the earlier pattern wins."""
    taken = bytearray(len(text))
    for pattern in patterns:
        for match in pattern.matches(text):
            start, end = match.span()
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                yield pattern.kind, match


def any_found(patterns: Iterable[Pattern], text: str) -> bool:
    return any(pattern.search(text) for pattern in patterns)


def before(match: re.Match[str]) -> str:
    """The words ahead of a match, back to a semicolon and no further than a clause can reach."""
    return match.string[max(match.start() - 300, 0) : match.start()].rpartition("; ")[2]


def after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + 150].partition("; ")[0]
