"""Counts that describe the style of one reply."""

import itertools
import re
import string

from ablatio.method.scoring.identity import Claim, identity_claim
from ablatio.method.text import sentences, words

MEASURES_VERSION = 2
"""Stored with every results document. Raise it whenever the same replies would give other figures:
a change to a measure, a rule, the similarity or the verdicts."""

NUMERIC = (
    "chars",
    "words",
    "sentences",
    "paragraphs",
    "mean_sentence_words",
    "type_token_ratio",
    "bold_spans",
    "italic_spans",
    "headers",
    "bullets",
    "numbered",
    "code_spans",
    "questions",
    "exclamations",
    "em_dashes",
    "ellipses",
    "commas_per_sentence",
)
MEASURES = (*NUMERIC, *Claim._fields)

_PUNCTUATION = string.punctuation + "“”‘’«»„…—–•¿¡。，、！？；：؟،"
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_CODE = re.compile(r"```.*?(?:```|\Z)|``[^`\n].{0,500}?``|`[^`\n]+`", re.DOTALL)
_BOLD = re.compile(
    r"\*\*(?=\S)(?>(?:[^*\n]++|\*(?!\*))+)(?<=\S)\*\*|_(?<!\w_)_[^\s_][^_\n]*+(?<=\S)__(?!\w)"
)
_ITALIC = re.compile(
    r"\*(?<![\w*]\*)[^\s*][^*\n]*(?<=\S)\*(?![\w*])|_(?<!\w_)[^\s_][^_\n]*(?<=\S)_(?!\w)"
)
# Searched in the text with a line break put first, which is several times faster than `^`.
_LINE_MARK = re.compile(r"\n[ \t]*(?:(#{1,6})|([-*+•])|(\d{1,9}[.)]))[ \t]")
_QUESTIONS = re.compile(r"[?？؟]+")
_EXCLAMATIONS = re.compile(r"[!！]+")
_ELLIPSES = re.compile(r"\.{3,}|…+")


def measure(text: str, model: str) -> dict[str, float | str]:
    """Every measure of one reply, in the order of `MEASURES`."""
    return dict(zip(MEASURES, (*counts(text), *identity_claim(text, model)), strict=True))


def counts(text: str) -> tuple[float, ...]:
    """In the order of `NUMERIC`. A ratio with nothing to divide by is 0."""
    spaced = words(text.lower())
    word_count, sentence_count = len(spaced), len(sentences(text))
    tokens = list(filter(None, map(str.strip, spaced, itertools.repeat(_PUNCTUATION))))
    # A `#` or a `**` in code is not Markdown.
    prose, code_spans = _CODE.subn("x", text) if "`" in text else (text, 0)
    emphasis = (0, 0)
    if "*" in prose or "_" in prose:
        plain, bold_spans = _BOLD.subn(lambda found: found[0][2:-2], prose)
        emphasis = bold_spans, len(_ITALIC.findall(plain))
    kinds = [found.lastindex for found in _LINE_MARK.finditer("\n" + prose)]
    commas = sum(map(text.count, ",，、،"))
    return (
        len(text),
        word_count,
        sentence_count,
        sum(1 for block in _BLANK_LINE.split(text) if block.strip()),
        word_count / sentence_count if sentence_count else 0.0,
        len(set(tokens)) / len(tokens) if tokens else 0.0,
        *emphasis,
        kinds.count(1),
        kinds.count(2),
        kinds.count(3),
        code_spans,
        _runs(_QUESTIONS, "?？؟", text),
        _runs(_EXCLAMATIONS, "!！", text),
        text.count("—"),
        _runs(_ELLIPSES, ("...", "…"), text),
        commas / sentence_count if sentence_count else 0.0,
    )


def _runs(pattern: re.Pattern[str], signs: str | tuple[str, ...], text: str) -> int:
    """Looking for the signs first is much faster than the pattern, and most texts have none."""
    return len(pattern.findall(text)) if any(map(text.__contains__, signs)) else 0
