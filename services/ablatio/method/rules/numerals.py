"""Numbers as people write them: in figures of any common notation, or in English or French."""

import re


def _counted(spaced: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * place for place, word in enumerate(spaced.split())}


_ADDED = (
    _counted("one two three four five six seven eight nine ten eleven twelve thirteen", 1)
    | _counted("fourteen fifteen sixteen seventeen eighteen nineteen", 14)
    | _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
    | _counted("un deux trois quatre cinq six sept huit neuf dix onze douze treize", 1)
    | _counted("quatorze quinze seize", 14)
    | _counted("vingt trente quarante cinquante soixante septante huitante nonante", 20, 10)
    | {"une": 1, "vingts": 20}
)
_HUNDRED = ("hundred", "cent", "cents")
_THOUSAND = ("thousand", "mille")
_WORD = "(?:{})".format("|".join(sorted([*_ADDED, *_HUNDRED, *_THOUSAND], key=len, reverse=True)))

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
    total = current = 0
    previous = ""
    for word in re.split("[ -]", written):
        if word in _THOUSAND:
            total, current = total + max(current, 1) * 1000, 0
        elif word in _HUNDRED:
            current = max(current, 1) * 100
        elif previous == "quatre" and word.startswith("vingt"):
            current += 80 - 4
        else:
            current += _ADDED.get(word, 0)
        previous = word
    return total + current
