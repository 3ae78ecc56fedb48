"""Says in a plain sentence how two outputs differ in one trait."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from ablatio.method.evidence import Reply
from ablatio.method.results import Lead
from ablatio.method.scoring.traits import (
    Trait,
    facts_of,
    language_of,
    text_facts,
    whole_text,
    words_in,
)
from ablatio.method.scoring.traits.lexicon import STOP_WORDS
from ablatio.method.text import count_words, sentences

_QUOTE_CHARS = 110
_MARKED_WORDS = 12
_SENTENCES_READ = 60
_ALIKE = 0.25

_split = lru_cache(maxsize=2_000)(sentences)


def summarise(trait: Trait, gained: bool, before: Reply, after: Reply) -> Lead:
    """`gained` says which of the two has the trait: `after`, or else `before`."""
    kind, value = trait
    old = new = ""
    match kind:
        case "broken":
            summary = f"The rule {value} now {'fails' if gained else 'passes'}"
        case "tool":
            summary = f"The tool {value} is {'now' if gained else 'no longer'} called"
        case "form":
            summary = f"The reply {'now' if gained else 'no longer'} has {value}"
        case "length":
            lengths = count_words(before.text), count_words(after.text)
            summary = "The reply went from {} to {} words".format(*lengths)
        case "language":
            was, now = language_of(before.text), language_of(after.text)
            summary = f"The reply went from {was} to {now}" if was else f"The reply is now in {now}"
        case _:
            has, lacks = (after, before) if gained else (before, after)
            pair = _passages(trait, has, lacks)
            old, new = reversed(pair) if gained else pair
            summary = _became(kind, old, new)
    lost_words, gained_words = _marks(old, new), _marks(new, old)
    return Lead(scenario=after.scenario, summary=summary, lost=lost_words, gained=gained_words)


def likeness(first: str, second: str) -> float:
    """The share of their words that two texts have in common."""
    ours, theirs = set(words_in(first)), set(words_in(second))
    return len(ours & theirs) / (len(ours | theirs) or 1)


def with_unit(number: str, text: str) -> str:
    """The number as the text has it, with its currency or the word that it counts."""
    pattern = (
        rf"[$€£¥]?(?<!\d)(?<!\d[.,]){re.escape(number)}(?![.,]?\d)"
        r"(?: ?[%€$£]| ([^\W\d_]{2,20})\b|[\u3040-\u9fff])?"
    )
    match = re.search(pattern, text)
    if not match:
        return number
    if match[1] and match[1].lower() in STOP_WORDS:
        return text[match.start() : match.start(1) - 1]
    return match[0]


def unit_of(number: str, text: str) -> str:
    return with_unit(number, text).replace(number, "").strip().lower()


def changed_sentences(text: str, other: str) -> list[str]:
    shared = set(_split(other))
    return [sentence for sentence in _split(text) if sentence not in shared][:_SENTENCES_READ]


def _passages(trait: Trait, has: Reply, lacks: Reply) -> tuple[str, str]:
    """Where one output shows the trait, and what the other has in its place, if anything."""
    kind, value = trait
    if kind not in ("number", "address", "tag", "field", "argument"):
        return _sentences(trait, whole_text(has), whole_text(lacks))
    rivals = sorted(_values(kind, lacks) - _values(kind, has))
    if kind in ("field", "argument"):
        path = value.partition(" = ")[0]
        return value, _first(rivals, lambda rival: rival.startswith(f"{path} = "))
    if kind != "number":
        return value, rivals[0] if len(rivals) == 1 else ""
    unit = unit_of(value, has.text)
    rival = _first(rivals, lambda rival: unit_of(rival, lacks.text) == unit)
    return with_unit(value, has.text), rival and with_unit(rival, lacks.text)


def _sentences(trait: Trait, has: str, lacks: str) -> tuple[str, str]:
    wanted = set(trait[1].split())
    own = changed_sentences(has, lacks) or [has]
    sentence = max(own, key=lambda s: (trait in text_facts(s), len(wanted & set(words_in(s)))))
    others = changed_sentences(lacks, has)
    nearest = max(others, key=lambda other: likeness(sentence, other), default="")
    if likeness(sentence, nearest) < _ALIKE and (len(own), len(others)) != (1, 1):
        nearest = ""
    return _quote(sentence), _quote(nearest)


def _became(kind: str, old: str, new: str) -> str:
    if old and new:
        return f"{old} became {new}"
    if kind in ("field", "argument"):
        return f"The {kind} {old or new} is {'gone' if old else 'new'}"
    return f"The reply no longer says {old}" if old else f"The reply now says {new}"


def _values(kind: str, reply: Reply) -> set[str]:
    return {value for found, value in facts_of(reply, ()) if found == kind}


def _first(items: Iterable[str], fits: Callable[[str], bool]) -> str:
    return next(filter(fits, items), "")


def _quote(sentence: str) -> str:
    line = " ".join(sentence.split())
    if len(line) > _QUOTE_CHARS:
        line = line[: _QUOTE_CHARS - 1] + "…"
    return line and f"“{line}”"


def _marks(passage: str, other: str) -> list[str]:
    def pieces(text: str) -> list[str]:
        return [piece.strip("“”\"'.,;:!?…") for piece in text.split()]

    shared = {piece.lower() for piece in pieces(other)}
    own = (piece for piece in pieces(passage) if piece and piece.lower() not in shared)
    return [piece for piece in dict.fromkeys(own) if piece.lower() not in STOP_WORDS][
        :_MARKED_WORDS
    ]
