"""Words that an answer must hold, or must not."""

import re
from collections.abc import Iterator
from typing import Any

from ablatio.method.rules.proposals.patterns import Pattern, after, before, compiled, matches
from ablatio.method.rules.proposals.scope import in_one_part, is_an_order, negated, unconditional
from ablatio.method.rules.proposals.statements import Statement
from ablatio.method.rules.proposals.vocabulary import QUOTE

_NOUN = (
    r"(?P<noun>key ?words?|words?|terms?|phrases?|sentence|expressions?|strings?|text|names?"
    r"|mots?(?:[- ]cl[ée]s?)?|termes?|formules?|mention)"
)
_NOUN_CUE = "word|term|phrase|sentence|expression|string|text|name|mot|formule|mention"
_THESE = (
    r"(?:(?:the|these|this|those|following|any|all|both|either|each|of|exact|specific|two|three"
    r"|four"
    r"|five|such|a|filler|negative|vague|le|la|les|ces|ce|cette|des|de|du|aucun) |l'){0,5}"
)
_LINK = (
    r"(?: (?:suivante?s?|exacte?s?|below|listed below))?(?: (?:in|from|dans) $whole)?"
    r"(?: anywhere| at all)?(?P<like>,? (?:like|such as|including|comme|tels que))?"
)
_QUOTED = (
    r"[(\[]?$quote(?:(?:$or| )(?:(?:the|le) (?:key)?"
    r"(?:word|mot|phrase|term)s? )?$quote){0,199}[)\]]?"
)
# Without quotes, a word of grammar shows that the sentence goes on: "the words of the customer".
_GRAMMAR = (
    r"(?:cannot|can|shouldn't|appears?|needs?|has|have|the|a|an|of|that|which|who|you|your|in|from"
    r"|to|with|for|as|at|and|or|is|are|i|it|they|like|such"
    r"|count|limit|do|don't|make|use|include|keep|should|must|be|not|no|etc|below|above|provided"
    r"|given|when|if"
    r"|mentioned|listed|used|only|correctly|naturally|de|du|des|que|qui|dans|en|le|la|les|et|ou"
    r"|ni)\b"
)
_BARE = (
    rf"(?!{_GRAMMAR})$word(?:$or(?!{_GRAMMAR})$word(?= ?[,.;:!?)/]|\Z| {_GRAMMAR}| anywhere"
    rf"| nor)){{0,199}}"
)
_LISTED = r"[^.;:!?()]{1,2000}"
_TERMS = rf"(?:(?: ?[:,-])? ?(?P<quoted>{_QUOTED})| ?: (?P<listed>{_LISTED})| (?P<bare>{_BARE}))"
_NAMED = rf"(?:(?P<quoted>{_QUOTED})|(?P<bare>{_BARE}))"

PATTERNS = [
    Pattern(
        "forbidden",
        rf"\b(?:$banned|negative|blacklisted|excluded) {_NOUN}(?: are| include)?{_TERMS}",
        "Banned words: delve, tapestry",
        "forbidden_term delve (word) | forbidden_term tapestry (word)",
        cue="forbidden|banned|prohibited|disallowed|negative|blacklisted|excluded",
    ),
    Pattern(
        "forbidden",
        rf"\b{_NOUN}(?: suivants)? (?:(?:are|sont) (?:strictly )?)?(?:$banned|to avoid|(?:that )?"
        r"(?:you )?(?:must|should|can|may) ?(?:not|never) (?:use|appear|be "
        rf"(?:used|included|mentioned)))(?: (?:in|dans) $whole)?(?: are)?(?= ?:| $quote){_TERMS}",
        "Mots interdits : « hélas », « désolé »",
        "forbidden_term hélas (word) | forbidden_term désolé (word)",
        cue=rf"\b(?:key ?word|word|term|phrase|expression|mot)[^:{QUOTE}]{{8,80}}[:{QUOTE}]",
    ),
    Pattern(
        "required",
        rf"\b(?:(?:required|mandatory) |(?=[\w -]{{3,12}} (?:to include|obligatoire|$must)))"
        rf"{_NOUN}(?: to include| obligatoires?| $must (?:appear|be (?:included|used|present)))?"
        rf"(?: in $whole)?(?= ?:){_TERMS}",
        "Required keywords: refund, receipt",
        "required_term refund | required_term receipt",
        cue="(?:required|mandatory|to include|obligatoire|appear|be "
        "(?:included|used|present))[^:]{0,40}:",
    ),
    Pattern(
        "appears",
        rf"(?:\b{_NOUN}:? |(?=$quote)){_NAMED},? (?:ne |n')?"
        r"(?P<how>(?:$must|can|cannot|may|do|does|is|are|est|sont|appears?)(?:n?'t)?"
        r"(?: (?:not|never|always|all|both|each|also|strictly|be|pas|jamais|être|toujours)){0,3}"
        r"(?: (?:appear|occur|show up|used|included|mentioned|present|in $whole|avoided|allowed"
        r"|$banned"
        r"|apparaître|figurer|utilisée?s?)\b|(?<=appear)|(?<=appears)))",
        'The word "cheap" must not appear.',
        "forbidden_term cheap (word)",
        cue="appear|occur|show up|used|included|mentioned|present|be in|avoided|allowed|permitted"
        "|forbidden"
        "|banned|prohibited|limits|apparaître|figurer|utilisé|interdit|proscri|banni",
    ),
    Pattern(
        "used",
        r"\b(?P<verb>$use|includes|contains|mentions|uses|has|see|integrate|weave in|with"
        r"|avoid(?:ing)?|exclud(?:e|ing)|omit|ban|without|no|not|nor|or"
        r"|(?:away from|clear of|free of|leave out)|sans|avec|[ée]vite[rz]?|banni[sr]\w*)"
        rf"(?P<never> (?:jamais|pas|toujours|always))? {_THESE}{_NOUN}{_LINK}{_TERMS}",
        "Include the keywords river and bridge.",
        "required_term river | required_term bridge",
        cue=rf"\b(?:(?:key)?word|term|phrase|expression|mot)|(?:{_NOUN_CUE}).{{0,50}}{QUOTE}",
    ),
    Pattern(
        "used",
        r"\b(?P<verb>$use|includes|contains|mentions|avoid|exclude|without|[ée]vite[rz]?)"
        r"(?P<never> (?:jamais|pas|toujours))?(?: (?:either|both|any of))?:? "
        rf"(?P<quoted>{_QUOTED})",
        'Never say "unfortunately".',
        "forbidden_term unfortunately (word)",
        cue=QUOTE,
    ),
]
CUE = rf"{_NOUN_CUE}|{QUOTE}"

_AGAINST = r"\b(?:$not|$banned|avoided|exclud\w+|omit|ban|banni\w+|away|clear|free|leave)\b"
_AT_LEAST = (
    r"(?: for)? (?:at least|multiple|several|a few|au moins|more than|\w+ or more|once|twice"
    r"|\w+ times|somewhere|quelque part|verbatim|exactly)\b"
)
_HOW_OFTEN = (
    r"(?:(?! and )[^.;,]){0,40}?\b(?:times|once|twice|fois|too|sparingly|excessively|repeatedly)\b"
)
# 'Do not start by saying "Sure"' leaves the word free elsewhere.
_ONLY_THERE = (
    r"\b(?:(?:start|begin|open|end|finish|close)(?:(?: \w+){0,3} by| $whole)? |(?:not|n't) "
    r"(?:just|only|simply) )\Z"
)
# A ban on the type `any` or the statement `with` would be broken by ordinary sentences.
_ALSO_PROSE = rf"{_GRAMMAR}|any|all|this|let|new|while|try|else|then|none|never|unknown|some|on"
_LONGEST_TERM = 200


def read(statement: Statement) -> Iterator[dict[str, Any]]:
    for kind, match in matches(PATTERNS, statement.text):
        noun = match.groupdict().get("noun") or ""
        if not unconditional(match) or in_one_part(match):
            continue
        ordered = is_an_order(match) or "without" in before(match)[-8:] + match[0]
        if kind == "used" and (not ordered or compiled(_ONLY_THERE).search(before(match))):
            continue
        if _forbids(kind, match):
            rest = after(match)
            narrowed = kind != "forbidden" and not compiled("$everywhere").match(rest)
            if not narrowed and not compiled(_HOW_OFTEN).match(rest):
                for term in _terms(statement, match):
                    is_code = _is_code(term, statement, match)
                    if not (is_code and compiled(_ALSO_PROSE).fullmatch(term)):
                        ban = {"type": "forbidden_term", "term": term, "whole_word": True}
                        yield ban | {"is_code": is_code}
        elif _required(match) and not statement.in_part:
            for term in _terms(statement, match):
                is_phrase = re.match("phrase|sentence|string|text|formule|mention", noun)
                if is_phrase or _is_code(term, statement, match):
                    yield {"type": "must_contain", "phrase": term}
                else:
                    yield {"type": "required_term", "term": term}


def _is_code(term: str, statement: Statement, match: re.Match[str]) -> bool:
    """In "the word `delve`" and "never say `sorry`", backticks are mere quotation marks."""
    as_prose = re.search(r"\b(?:words?|phrases?|mots?|say(?:ing)?|di(?:s|tes|re))\b", match[0])
    return f"`{term}`" in statement.written and not (as_prose and term.islower())


def _forbids(kind: str, match: re.Match[str]) -> bool:
    groups = match.groupdict()
    verb = " ".join(groups.get(name) or "" for name in ("verb", "never", "how"))
    if kind == "forbidden" or compiled(_AGAINST).search(verb):
        return True
    if kind == "appears":
        return bool(re.search(r"\b(?:none of|neither|aucun)\b", before(match)))
    return negated(match) or before(match).endswith(("none of ", "neither "))


def _required(match: re.Match[str]) -> bool:
    groups, ahead, rest = match.groupdict(), before(match), after(match)
    a_choice = groups.get("like") or re.search(r"\b(?:or|ou|either|any)\b|/", match[0])
    elsewhere = re.search(
        r"\b(?:start|begin|end|finish|close|conclud|replace|commenc|termin"
        r"|sign)\w*(?: \w+){0,4} \Z",
        ahead,
    )
    if a_choice or (elsewhere and groups.get("verb") in ("with", "avec", "saying")):
        return False
    if re.match(
        r"[^.;,]{0,20}\b(?:(?:less|fewer|no more) than|at most|or (?:less|fewer)|up to|maximum)",
        rest,
    ):
        return False
    if not groups.get("noun"):
        # 'Say "yes"' and 'use "-"' are seldom meant for every answer.
        verb = groups.get("verb") or "include"
        always = re.search(
            r"always|toujours|every|chaque|at least", ahead[-40:] + match[0] + rest[:40]
        )
        if not always and not re.match("inclu|contain|mention|conten", verb):
            return False
    return bool(compiled(rf"$everywhere|{_AT_LEAST}").match(rest))


def _terms(statement: Statement, match: re.Match[str]) -> list[str]:
    name = next(name for name in ("quoted", "listed", "bare") if match.groupdict().get(name))
    start, end = match.span(name)
    if name == "quoted":
        found = statement.quotes_in(start, end)
        # American usage puts the sentence's own comma or stop inside the quotes.
        terms = [quote.rstrip(",.") for quote in found]
    elif not _names_plain_words(match, name):
        return []
    else:
        written = compiled(r" (?:in|dans) $whole\b").split(statement.cased[start:end])[0]
        terms = [term.strip(" []") for term in compiled("$or").split(written)]
        terms = [term for term in terms if term.lower() not in ("etc", "")]
        if QUOTE in written or any(len(term.split()) > 4 for term in terms):
            return []
    return [term for term in terms if is_literal(term)]


def _names_plain_words(match: re.Match[str], name: str) -> bool:
    """Tells "the word play" from "word play", "text formatting" and "the terms agreed"."""
    noun = match["noun"] or ""
    if not re.match("key|word|term|phrase|mot|expression", noun):
        return False
    if name == "listed":
        return True
    several = bool(compiled("$or").search(match[name]))
    definite = re.search(
        r"\b(?:the|following|exact|les?) \Z",
        match.string[max(match.start("noun") - 12, 0) : match.start("noun")],
    )
    if noun.endswith("s"):
        return several and bool(definite or noun.startswith("key") or match.groupdict().get("like"))
    return bool(definite or noun.startswith("key"))


def is_literal(text: str) -> bool:
    """Not a template such as "Dear [name]" or "As an AI…", which no answer holds as it stands."""
    template = re.search(r"[{<]|\[[^A-Z]|\[\w[a-z]|\.\.\.|…|\b[XY]\b", text)
    return not template and len(text) <= _LONGEST_TERM and any(map(str.isalnum, text))
