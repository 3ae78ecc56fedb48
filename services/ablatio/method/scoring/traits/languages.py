"""The language of a text, from its script or else from stopwordsiso's lists of common words.

py3langid is not used: its model takes most of a second and 100 MB to load in each process.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain

from ablatio.method.scoring.traits.lexicon import word_set

_SCRIPTS = {
    "Japanese": re.compile("[\u3040-\u30ff]"),
    "Chinese": re.compile("[\u4e00-\u9fff]"),
    "Korean": re.compile("[\uac00-\ud7af]"),
    "Cyrillic script": re.compile("[\u0400-\u04ff]"),
    "Greek": re.compile("[\u0370-\u03ff]"),
    "Hebrew": re.compile("[\u0590-\u05ff]"),
    "Arabic script": re.compile("[\u0600-\u06ff]"),
    "Devanagari script": re.compile("[\u0900-\u097f]"),
    "Thai": re.compile("[\u0e00-\u0e7f]"),
    "Armenian": re.compile("[\u0530-\u058f]"),
    "Bengali script": re.compile("[\u0980-\u09ff]"),
    "Tamil": re.compile("[\u0b80-\u0bff]"),
    "Georgian": re.compile("[\u10a0-\u10ff]"),
    "Ethiopic script": re.compile("[\u1200-\u137f]"),
}
_PAST_LATIN = re.compile("[\u0370-\u1dff\u3040-\ud7af]")
_NAMES = (
    "en:English fr:French de:German es:Spanish it:Italian pt:Portuguese nl:Dutch pl:Polish "
    "cs:Czech sk:Slovak sv:Swedish da:Danish no:Norwegian fi:Finnish hu:Hungarian ro:Romanian "
    "hr:Croatian tr:Turkish id:Indonesian vi:Vietnamese tl:Tagalog sw:Swahili"
)
_SHORT_ENGLISH = word_set(
    "a i am an as at be by do go he if in is it me my no of on or so to up us we"
)
_LEAD = 2
"""How many more of its common words a language must show than any other does."""


def language_in(text: str, words: Iterable[str]) -> str | None:
    """`words` are the text's, in lower case. None where it is too short or too mixed to tell."""
    if not text.isascii() and len(_PAST_LATIN.findall(text)) > len(text) / 8:
        for name, script in _SCRIPTS.items():
            if len(script.findall(text)) > len(text) / 8:
                return name
    languages = _languages_by_word()
    votes = Counter(chain.from_iterable(languages[word] for word in languages.keys() & words))
    (name, best), (_, runner_up), *_ = *votes.most_common(2), ("", 0), ("", 0)
    return name if best >= runner_up + _LEAD else None


@cache
def _languages_by_word() -> dict[str, list[str]]:
    from stopwordsiso import stopwords

    languages = defaultdict(list)
    for code, name in (entry.split(":") for entry in _NAMES.split()):
        for word in stopwords(code):
            if _is_a_word(word, code):
                languages[word].append(name)
    return dict(languages)


def _is_a_word(entry: str, code: str) -> bool:
    """Some lists hold every digit and letter, and the English one every country code."""
    if code == "en" and len(entry) <= 2:
        return entry in _SHORT_ENGLISH
    return entry.isalpha() and (len(entry) > 1 or entry in "aeiouywzàèé")
