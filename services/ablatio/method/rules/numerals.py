"""Numbers as people write them: in figures of any common notation, or in English or French."""

import re
from contextlib import suppress

_WORDS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety "
    "hundred thousand un une deux trois quatre cinq sept huit neuf dix onze douze treize quatorze "
    "quinze seize vingt vingts trente quarante cinquante soixante septante huitante nonante "
    "cent cents mille"
)
_WORD = "(?:{})".format("|".join(sorted(_WORDS.split(), key=len, reverse=True)))

# "and" joins only after a hundred or a thousand, so "between two and five" is two numbers.
IN_WORDS = (
    rf"(?:a (?=hundred|thousand))?{_WORD}"
    rf"(?:(?:[ -]|(?:(?<=hundred)|(?<=thousand)) and |[ -]et[ -](?=une?\b|onze)){_WORD}){{0,7}}\b"
)
"""A pattern for lower-case text."""

IN_FIGURES = (
    r"(?:[1-9]\d{0,2}(?:(?:,\d{3}){1,6}|(?:\.\d{3}){1,6}|(?:,\d\d){1,6},\d{3}"
    r"|(?:[ '’\u00a0\u202f\u2009]\d{3}){1,6})(?!\d)|\d{1,30})(?:[.,]\d{1,9})?"
)


def number(written: str) -> float:
    """The value of a match of `IN_WORDS` or `IN_FIGURES`."""
    return _from_figures(written) if written[0].isdigit() else _from_words(written)


def _from_figures(written: str) -> float:
    *groups, last = re.split(r"\D", written)
    if not groups:
        return float(last)
    marks = re.findall(r"\D", written)
    # One comma or point before three digits is read as thousands: prices have two decimals.
    thousands = len(last) == 3 and marks[0] == marks[-1] and 0 < int(groups[0]) < 1000
    if thousands or marks[-1] not in ".,":
        return float("".join(groups) + last)
    return float(f"{''.join(groups)}.{last}")


def _from_words(written: str) -> float:
    """The longest ending that is one number: 100 for "a hundred", and 3 for "two three"."""
    from text_to_num import text2num

    for word in re.finditer(r"\w+", written):
        for language in "en", "fr":
            with suppress(ValueError):
                return float(text2num(written[word.start() :], language))
    return 0.0
