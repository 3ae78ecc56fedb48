"""Sums of money in a text: `20€`, `€20`, `1,299.50 euros`, `1 299,50 €`, `USD 2k`.

price-parser is no use here: it gives one price a text, and reads "In 30 days you pay 20€" as 30.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ablatio.method.rules.numerals import IN_FIGURES, IN_WORDS, number
from ablatio.method.text import plain_figures

_DOLLAR = ["$", "dollar", "dollars"]
_KRONE = ["kr", "krona", "kronor", "krone", "kroner"]
_PESO = ["peso", "pesos"]
_SPELLINGS = {
    "EUR": ["€", "euro", "euros"],
    "USD": [*_DOLLAR, "us$", "$us", "$ us", "us dollar", "us dollars"],
    "CAD": [*_DOLLAR, "c$", "ca$", "$ ca", "canadian dollars", "dollars canadiens"],
    "AUD": [*_DOLLAR, "a$", "au$", "australian dollars"],
    "NZD": [*_DOLLAR, "nz$"],
    "HKD": [*_DOLLAR, "hk$"],
    "SGD": [*_DOLLAR, "s$"],
    "MXN": [*_PESO, "mx$"],
    "BRL": ["r$", "reais"],
    "GBP": ["£", "pound", "pounds", "pounds sterling", "livres sterling"],
    "CHF": ["franc", "francs", "swiss francs"],
    "JPY": ["¥", "￥", "円", "yen", "yens"],
    "CNY": ["¥", "￥", "元", "yuan", "yuans", "rmb"],
    "INR": ["₹", "rupee", "rupees", "roupies"],
    "KRW": ["₩"],
    "PLN": ["zł", "zloty", "zlotys"],
    "SEK": _KRONE,
    "NOK": _KRONE,
    "DKK": _KRONE,
}
_CODES: dict[str, set[str]] = {}
for _code, _spellings in _SPELLINGS.items():
    for _spelling in (_code.lower(), *_spellings):
        _CODES.setdefault(_spelling, set()).add(_code)

_SCALES = {
    "k": 1e3,
    "thousand": 1e3,
    "m": 1e6,
    "mm": 1e6,
    "mn": 1e6,
    "million": 1e6,
    "millions": 1e6,
}
_SCALES |= {"b": 1e9, "bn": 1e9, "billion": 1e9, "milliard": 1e9, "milliards": 1e9}
_SCALES |= {"t": 1e12, "tn": 1e12, "trillion": 1e12, "lakh": 1e5, "crore": 1e7}
_SCALES |= {"mio": 1e6, "millionen": 1e6, "millones": 1e6, "mrd": 1e9, "milliarden": 1e9}
_HAN_SCALES = {"百": 1e2, "千": 1e3, "万": 1e4, "億": 1e8, "亿": 1e8, "兆": 1e12}
_HAN_PART = re.compile(r"(\d[\d,]{0,12}(?:\.\d{1,6})?)?([百千万億亿兆]|\Z)")
_HAN_NUMBER = re.compile(
    r"(?<![\d.,])(?:\d[\d,]{0,12}(?:\.\d{1,6})?[百千万億亿兆]{1,2}){1,6}(?:\d[\d,]{0,4})?"
)
_GAP = r"[ \t\u00a0\u202f\u2009*_]{0,3}"  # Markdown's marks too, as in **20** €
# A "b" or a "t" must touch its number, and be no part of "t-shirt".
_SCALE = rf"(?:{_GAP}(?!(?<!\d)[bt]\b|[bt]-[a-z])(?P<scale>{'|'.join(_SCALES)})(?![a-z]))?"
_LONGEST_NUMBER = 80


class Amount(NamedTuple):
    value: float
    currency: str
    """The symbol, code or name that the text uses, in lower case."""
    start: int
    end: int


class _Patterns(NamedTuple):
    currency: re.Pattern[str]
    number_before: re.Pattern[str]
    number_after: re.Pattern[str]
    range_end: re.Pattern[str]


def currency_codes(spelling: str) -> frozenset[str]:
    """What a symbol, code or name may stand for. An unknown one stands for itself."""
    spelling = spelling.strip().lower()
    return frozenset(_CODES.get(spelling, [spelling]))


def amounts_in(text: str, currency: str) -> list[float]:
    """The amounts in one currency, which may be any word, such as `credits`."""
    wanted = currency_codes(currency)
    spellings = [name for name, codes in _CODES.items() if codes & wanted]
    lowered = plain_figures(text).lower()
    if not any(name in lowered for name in spellings or wanted):
        return []
    if not lowered.isascii():
        lowered = _HAN_NUMBER.sub(_in_digits, lowered)
    found = _find(lowered, _patterns(None if spellings else min(wanted)))
    return [amount.value for amount in found if currency_codes(amount.currency) & wanted]


def find_amounts(text: str) -> list[Amount]:
    """The amounts in every known currency, in order."""
    # "İ" is the one letter whose lower case is longer, which would shift the positions.
    return list(_find(text.replace("İ", "I").lower(), _patterns(None)))


def _in_digits(han_number: re.Match[str]) -> str:
    """1万2千 is 12000: 万 and larger scales multiply all the hundreds and thousands before them."""
    total = group = 0.0
    for digits, scale in _HAN_PART.findall(han_number[0]):
        value, factor = float(digits.replace(",", "") or 0), _HAN_SCALES.get(scale, 1)
        if factor < _HAN_SCALES["万"]:
            group += value * factor
        else:
            total, group = total + (group + value) * factor, 0
    return f"{total + group:.0f}"


@lru_cache(maxsize=64)
def _patterns(other_currency: str | None) -> _Patterns:
    names = [*_CODES, other_currency] if other_currency else [*_CODES]
    currency = "|".join(
        # The check of the left edge follows the name, which lets the engine skip ahead quickly.
        re.escape(name)
        + (rf"(?<![a-zà-ÿ]{re.escape(name)})" if "a" <= name[0] <= "z" else "")
        + ("(?![a-zà-ÿ])" if "a" <= name[-1] <= "z" else "")
        for name in sorted(names, key=len, reverse=True)
    )
    codes = "|".join(_SPELLINGS).lower()
    figures = rf"(?P<number>{IN_FIGURES}|\.\d\d?){_SCALE}"
    return _Patterns(
        re.compile(currency),
        re.compile(
            rf"(?P<number>(?<![\d.])(?:{IN_FIGURES})|\b{IN_WORDS}){_SCALE}"
            rf"(?: de| d['’]|[.,][-–])?(?P<gap>{_GAP}|-)\Z"
        ),
        re.compile(rf"\.?(?<![^r]\.){_GAP}{figures}(?:{_GAP}(?P<code>{codes})\b(?!{_GAP}\d))?"),
        re.compile(rf"[-–]{figures}(?![\d%-])"),
    )


def _find(text: str, patterns: _Patterns) -> Iterator[Amount]:
    done = 0
    for mark in patterns.currency.finditer(text):
        if mark.start() < done:
            continue
        name = mark[0]
        window = max(done, mark.start() - _LONGEST_NUMBER)
        after = patterns.number_after.match(text, mark.end())
        if after and name.isalpha() and len(name) > 3 and name in _CODES:
            after = None  # A name follows its number: "Euro 2024" is no amount.
        touches = after is not None and after.start("number") == mark.end()
        # In "option 2 €30" the symbol belongs to the number that it touches.
        spaced = text[mark.start() - 1 : mark.start()].isspace()
        before = (
            None
            if touches and spaced
            else patterns.number_before.search(text, window, mark.start())
        )
        done = mark.end()
        if before and after and not touches and re.fullmatch(r"(?:19|20)\d\d", before["number"]):
            before = None  # "in 2024 EUR 30"
        if before:
            value = _value(before)
            if after and touches and re.fullmatch(r"\d\d", after[0]):  # 20€50
                value, done = value + int(after[0]) / 100, after.end()
            yield Amount(value, name, before.start(), done)
        elif after:
            name, done = after["code"] or name, after.end()
            yield Amount(_value(after, name), name, mark.start(), done)
            upper = patterns.range_end.match(text, done)  # €20-30
            if upper and _value(upper, name) > _value(after, name):
                yield Amount(_value(upper, name), name, upper.start("number"), upper.end())
                done = upper.end()


def _value(match: re.Match[str], symbol_before: str = "") -> float:
    written = match["number"]
    # Where the symbol $ or £ comes first, a point is always decimal, as in $0.125 or $3.499.
    decimal_point = symbol_before in ("$", "£", "us$", "usd") or match["scale"] or written[0] == "."
    plain = decimal_point and re.fullmatch(r"\d*\.\d+", written)
    return round((float(written) if plain else number(written)) * _SCALES.get(match["scale"], 1), 9)
