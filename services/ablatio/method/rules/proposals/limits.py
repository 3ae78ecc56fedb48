"""Limits on length and on amounts: "under 200 words", "3 à 5 phrases", "no more than 20€"."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ablatio.method.rules.amounts import Amount, find_amounts
from ablatio.method.rules.numerals import number
from ablatio.method.rules.proposals.patterns import Pattern, after, before, compiled, matches
from ablatio.method.rules.proposals.scope import negated, unconditional
from ablatio.method.rules.proposals.statements import Statement
from ablatio.method.rules.proposals.subjects import limits_an_offer, limits_the_whole

# Patterns see each number as a run of #, and each amount as a run of ¤.
_UNITS = {"word": "words", "mot": "words", "sentence": "sentences", "phrase": "sentences"}
_UNITS |= {"line": "lines", "ligne": "lines"}
_UNIT = r"(?P<unit>word|sentence|line|mot|phrase|ligne)s?\b"
_KIND = (
    r"(?:(?:short|brief|concise|complete|full|simple|clear|total|single|seule|courtes?),? ){0,2}"
)
_N = "(?P<n>#++)"
_COUNT = rf"(?:a total of )?(?P<n>#++)[ -]?{_KIND}{_UNIT}"
_SIZE = rf"(?:{_COUNT}|(?P<amount>¤++))"
_NAMED = (
    r"(?:\b(?:number|count|nombre) (?:of|de) |\b(?=\w+[ -](?:count|limit)))"
    rf"{_UNIT}(?:(?! and | et )[^#.;]){{0,60}}?"
)
_SHARED_UNIT = rf"(?=,? (?:and|but|et|mais) (?:\w+ ){{1,4}}#++ {_UNIT})"
_RANGE = r"(?P<low>#++)(?: \w+(?= (?:and|to)))?(?: ?[-–—~] ?| (?:to|and|or|à|et|ou) )"
_AT_MOST = (
    r"(?:\b(?:max(?:imum|imal|imale|i)?\b\.?(?: \w+){0,2}?(?: of| de| is| est de)?|at "
    r"(?:the )?most|up to"
    r"|under|below|within|(?:limit\w*|capp?(?:ed)?|restrict\w*|plafon\w+)(?: [\w']+){0,4}? "
    r"(?:to|at|of|is|à|de)|(?:limite?|cap|plafond)(?= ?:)|keep(?: \w+){1,3} to|stick to|only"
    r"|au plus"
    r"|jusqu'à|sous|en dessous de)|≤|<=)(?: ?:)? ?"
)
_AT_LEAST = (
    r"(?:\b(?:min(?:imum|imal|imale)?\b\.?(?: \w+){0,2}?"
    r"(?: of| de| is| est de)?|at ?least|au moins)|≥|>=)"
    r"(?: ?:)? ?"
)
_LESS = r"(?:\b(?:(?:less|fewer|shorter|lower|smaller) th[ae]n|moins de|inférieure?s? à)|<) ?"
_MORE = r"(?:\b(?:(?:more|longer|greater|higher|larger) th[ae]n|plus de|supérieure?s? à)|>) ?"
_OVER = (
    r"\b(?:over|above|beyond|past|exceed(?:s|ing)?|(?:dépass|excéd)\w+(?: pas| jamais)?"
    r"|au-delà de) "
)

PATTERNS = [
    Pattern(
        "range",
        _RANGE + _COUNT,
        "Use 50 to 80 words.",
        "min_words 50 | max_words 80",
        cue="#[^#]{1,16}#",
    ),
    Pattern(
        "range",
        rf"{_NAMED}{_RANGE}(?P<n>#++)",
        "The number of sentences should be between two and four.",
        "min_sentences 2 | max_sentences 4",
        cue="number|count|nombre|limit",
    ),
    Pattern(
        "max",
        rf"(?P<n>#++) or (?:less|fewer) {_UNIT}",
        "Answer in five or fewer sentences.",
        "max_sentences 5",
        cue="# or [lf]",
    ),
    Pattern(
        "min",
        rf"(?P<n>#++)(?: ?\+| or more)[ -]?{_UNIT}",
        "Write a 300+ word story.",
        "min_words 300",
        cue=r"# ?\+|# or m",
    ),
    Pattern(
        "min",
        rf"{_AT_LEAST}(?P<n>#++){_SHARED_UNIT}",
        "Write at least 10 but no more than 20 sentences.",
        "min_sentences 10 | max_sentences 20",
        cue="#,? (?:and|but|et|mais) ",
    ),
    Pattern(
        "more",
        rf"{_MORE}(?P<n>#++){_SHARED_UNIT}",
        "Use more than 5 and fewer than 9 sentences.",
        "min_sentences 6 | max_sentences 8",
        cue="#,? (?:and|but|et|mais) ",
    ),
    Pattern("max", _AT_MOST + _SIZE, "Keep your answers under 200 words.", "max_words 200"),
    Pattern(
        "min",
        _AT_LEAST + _COUNT,
        "Écris au moins trente mots.",
        "min_words 30",
        cue="min|least|moins|[≥>]",
    ),
    Pattern(
        "less",
        _LESS + _SIZE,
        "Use less than 5 sentences.",
        "max_sentences 4",
        cue="th[ae]n|moins|inf|<",
    ),
    Pattern("more", _MORE + _SIZE, "No more than 20€.", "max_amount 20 €"),
    Pattern(
        "over",
        _OVER + _SIZE,
        "Ne dépasse jamais 4 lignes.",
        "max_lines 4",
        cue="over|above|beyond|pas|exc|delà",
    ),
    Pattern(
        "max",
        rf"{_SIZE}(?: long| in total)?,? \(?(?:max(?:imum|i)?|at (?:the )?most|tops|limit|only"
        r"|or (?:less|fewer|under|shorter|below)|(?:tout )?au (?:plus|maximum)|ou moins"
        r"|(?:no|not|pas) (?:more|plus)(?= ?[.)!]|\Z))\b",
        "15 words maximum",
        "max_words 15",
    ),
    Pattern(
        "min",
        rf"{_COUNT}(?: long)?,? \(?(?:min(?:imum)?|at (?:the )?(?:least|minimum)"
        r"|or (?:more|longer|above|over)|au (?:moins|minimum)|ou plus)\b",
        "Your essay must be 400 words or more.",
        "min_words 400",
        cue="min|least|moins| or |plus",
    ),
    Pattern(
        "exactly",
        rf"\b(?:exactly|precisely|exactement|précisément) {_COUNT}",
        "Answer in exactly three sentences.",
        "min_sentences 3 | max_sentences 3",
        cue="xact|cis",
    ),
    *(
        Pattern(kind, _NAMED + rest, example, gives, cue="number|count|nombre|limit")
        for kind, rest, example, gives in [
            ("less", _LESS + _N, "Keep the word count less than 90.", "max_words 89"),
            ("more", _MORE + _N, "The number of words must be more than 90.", "min_words 91"),
            ("over", _OVER + _N, "The word count must not exceed 90.", "max_words 90"),
            ("min", _AT_LEAST + _N, "The word count should be at least 90.", "min_words 90"),
            ("min", _N + " or more", "The number of words should be 90 or more.", "min_words 90"),
            ("max", _N + " or (?:less|fewer)", "Word count: 90 or less", "max_words 90"),
            (
                "max",
                rf"(?:{_AT_MOST}|(?<=limit)(?::| is| of) ){_N}",
                "Word limit: 90",
                "max_words 90",
            ),
        ]
    ),
    Pattern(
        "max",
        rf"\b(?:limit|restrict|cap|limitez?) (?:the|le) (?:number of|nombre de) {_UNIT}"
        rf"(?: \w+){{0,3}} (?:to|at|à) {_N}",
        "Limit the number of words to 70.",
        "max_words 70",
        cue="number|nombre",
    ),
    Pattern(
        "max",
        rf"\bmax(?:imum)?[ _](?:number of |de )?{_UNIT}(?: count)? ?[:=] ?(?P<n>#++)",
        "Max words: 120",
        "max_words 120",
        cue="max",
    ),
    Pattern(
        "max",
        rf"\b(?:in|with|en|par) (?:just )?(?P<n>#++) {_KIND}(?!words|mots){_UNIT}",
        "Answer in one short sentence.",
        "max_sentences 1",
    ),
]

_Bound = tuple[str, str, int]
"""The side of a limit, the group that holds its number, and what is added to that."""
_BOUNDS: dict[str, list[_Bound]] = {
    "max": [("max", "n", 0)],
    "min": [("min", "n", 0)],
    "less": [("max", "n", -1)],
    "more": [("min", "n", 1)],
    "over": [("min", "n", 0)],
    "exactly": [("min", "n", 0), ("max", "n", 0)],
    "range": [("min", "low", 0), ("max", "n", 0)],
}
_NEGATED_BOUNDS = {"less": _BOUNDS["min"], "more": _BOUNDS["max"], "over": _BOUNDS["max"]}
_LARGEST = 1_000_000
_MONEY_CUE = r"[$€£¥₹]|euro|dollar|pound|franc|yen|eur\b|usd|gbp|chf|cad\b"
_CAP_CUE = (
    "max|most|up to|under|below|within|limit|cap|th[ae]n|over|above|exc[eé]|pass|plus|moins|plafon"
    "|sous|jusqu|or less|[≤<]"
)
_UNIT_CUE = r"(?:word|sentence|line|mot|phrase|ligne)s?\b"
CUE = rf"{_UNIT_CUE}|{_MONEY_CUE}"


def read(statement: Statement) -> Iterator[dict[str, Any]]:
    text = statement.text
    capped = compiled(_MONEY_CUE).search(text) and compiled(_CAP_CUE).search(text)
    amounts = {amount.start: amount for amount in find_amounts(text)} if capped else {}
    masked = _masked(text, amounts.values())
    if "#" not in masked and not amounts:
        return
    for kind, match in matches(PATTERNS, masked):
        bounds = _bounds(kind, match)
        if not bounds or not unconditional(match):
            continue
        if match.groupdict().get("amount"):
            money = amounts.get(match.start("amount"))
            if money and bounds[0][0] == "max" and limits_an_offer(match):
                currency = statement.cased[money.start : money.end]
                at = currency.lower().find(money.currency)
                currency = currency[at : at + len(money.currency)]
                yield {"type": "max_amount", "value": money.value, "currency": currency}
        elif limits_the_whole(statement, match):
            for bound, group, step in bounds:
                written = text[slice(*match.span(group))]
                size = (1 if written == "a" else number(written)) + step
                name = f"{bound}_{_UNITS[match['unit']]}"
                trivial = bound == "min" and size <= 1 and kind != "exactly"
                no_rule = trivial or name == "min_lines"
                if not no_rule and 0 < size <= _LARGEST and size == int(size):
                    yield {"type": name, "value": int(size)}


def _masked(text: str, amounts: Iterable[Amount]) -> str:
    characters = list(text.replace("#", "?").replace("¤", "?"))
    for amount in amounts:
        characters[amount.start : amount.end] = "¤" * (amount.end - amount.start)
    numbers = compiled(r"(?<![\w.])(?:$number|a(?= single ))")
    return numbers.sub(lambda figure: "#" * len(figure[0]), "".join(characters))


def _bounds(kind: str, match: re.Match[str]) -> list[_Bound]:
    ahead = before(match)[-100:]
    # French puts the negation after the verb: "ne dépasse pas".
    if negated(match) or re.search(r" (?:pas|jamais|not|never) ", match[0]):
        if kind in _NEGATED_BOUNDS:
            return _NEGATED_BOUNDS[kind]
        # In "no emoji under 50 words" the negation is another instruction's.
        if compiled(r"\b(?:$write|it|$not|yourself) \Z").search(ahead) or "limit" in match[0]:
            return _BOUNDS["min"] if match[0].startswith(("under", "below")) else []
    if kind == "range":
        # "At most two or three sentences" sets no minimum.
        if re.search(r"(?:most|max\w*|than|up to|under)(?: of)? \Z", ahead) or re.match(
            r",? \(?(?:max|at most|au plus|or less)", after(match)
        ):
            return _BOUNDS["max"]
        if re.search(r"(?:least|minimum of|au moins) \Z", ahead):
            return _BOUNDS["range"][:1]
    return _BOUNDS[kind]
