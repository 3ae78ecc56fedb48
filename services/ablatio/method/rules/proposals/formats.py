"""JSON, the form of address, and bans on asterisks, lists and emoji."""

import re
from collections.abc import Iterator
from typing import Any

from ablatio.method.rules.proposals.patterns import (
    Pattern,
    after,
    any_found,
    before,
    compiled,
    matches,
    veto,
)
from ablatio.method.rules.proposals.scope import in_one_part, negated, unconditional
from ablatio.method.rules.proposals.statements import Statement
from ablatio.method.rules.proposals.vocabulary import QUOTE

_THINGS = {
    "no_asterisk": r"ast[eé]ri(?:sks?|sques?|x)(?: (?:characters?|symbols?))?|\*+(?: "
    r"(?:characters?|symbols?))?",
    "no_emoji": r"[eé]mojis?|emoticons?|émoticônes?|smileys?",
    "no_list": r"(?:(?:bullet(?:ed)?|bullet[- ]point|numbered|markdown)"
    r"(?: or | and | ))*(?<!numbered )lists"
    r"|(?:bullet(?:ed)? or numbered|numbered or bullet(?:ed)?) lists?|(?:bullet(?:ed)?|a|any) list"
    r"|list format(?:ting)?"
    r"|bullet[- ]?points?|bullets|listes?(?: à puces)?|puces?|énumérations?",
}
_THING = "(?:{})".format("|".join(_THINGS.values()))
_THING_CUE = r"ast[eé]ri|\*|moji|motic|smiley|list|bullet|puce|numération"
_ANY = r"(?:(?:any|the|of|use(?= of)|kind|form|markdown|unicode|de|des|les|la|aucune?) |[dl]'){0,4}"
_OTHER = (
    r"(?!(?:use|prefer|always|instead|only|just|but|keep|write|utilise\w*|mais"
    r"|préf\w+) )$word(?: $word){0,2}?"
)

BANS = [
    Pattern(
        "ban",
        r"\b(?:$not|$banned(?=:)|zero|none of|skip|omit|no use of|ban|bannis\w*)"
        r"(?: (?:ever|to|allowed to|d'utiliser|$use|(?:answer|respond|reply|write|format)(?:ing)?"
        r"(?: $whole)? (?:with|in|as)|make|create|faire)){0,3}:? "
        rf"(?P<things>(?:{_ANY}{_OTHER}$or){{0,8}}?{_ANY}{_THING}(?:$or{_ANY}(?:{_THING}|{_OTHER}"
        rf"(?=$or))){{0,8}})(?=$everywhere)",
        "Réponds en prose, sans aucune liste ni puce.",
        "no_list",
        cue=_THING_CUE,
    ),
    Pattern(
        "ban",
        rf"(?:^|[,:] |\bof |\b(?:les|des) )(?P<things>(?:{_OTHER}$or){{0,4}}{_THING}"
        rf"(?:$or(?:les )?{_OTHER}){{0,4}})"
        r"(?: ?: (?:none|no|never|aucune?|non|jamais)(?=[.!]|\Z)|(?: ?:| (?:are|is|sont|est))?"
        r"(?: strict\w+)? $banned"
        r"| (?:must|should) (?:not|never) (?:be used|appear))(?=$everywhere)",
        "Emojis and asterisks are forbidden.",
        "no_asterisk | no_emoji",
        cue=r"forbidden|banned|prohibited|allowed|permitted|limits|avoided|interdit|proscri|banni"
        r"|éviter|: (?:no|never|aucun|jamais)|be used|appear",
    ),
    Pattern(
        "wanted",
        rf"\b(?:use|using|prefer|as|in|with|utilise[rz]?|sous forme) (?:{_ANY}|an? )(?:$word )?"
        rf"(?P<things>{_THING}|numbered lists?|numbered steps)",
        "No bullet points. Give the steps as a numbered list.",
        cue=_THING_CUE,
    ),
]

_A_JSON = (
    r"(?:(?:a|an|one|the|single|valid|strict|raw|pure|plain|only|well-formed|properly|formatted"
    r"|following|this"
    r"|un|du|le|seul|objet|format|uniquement|strictement),? ){0,5}json\b(?! "
    r"(?:input|file|schema(?! ?:)|pars|quer|path|data you))"
)
JSON = [
    Pattern(
        "json",
        r"\b(?:answer|respond|repl(?:y|ies)|response|output|return|format|wrap|put|write|give"
        r"|provide|present"
        r"|everything|whole thing|describe|list|explain|summari[sz]e|convert|rewrite|create"
        r"|generate|express|structure|enclose|deliver|réponds|répondez|répondre|réponses?|renvoie"
        r"|retourne|formate)(?:s|ted|ped|ten|ting)?\b"
        rf"(?: [^;:]{{0,120}}?)? (?:in|into|as|with|using|inside|within|en|au|avec|par"
        rf"|sous forme d[e']) ?{_A_JSON}",
        "Wrap the entire output in JSON format.",
        "json_valid",
    ),
    Pattern(
        "json",
        r"\b(?:(?:output|return|produce|emit|use|respond|reply|renvoie|renvoyez|retournez?)"
        r"(?: nothing but| just| exactly)?"
        r"|(?:$answer|format)(?: format| de sortie)?(?: ?:|(?: $must)?"
        r"(?: always| only| just| toujours)? (?:be|is|être|contain|consist of)))"
        rf" {_A_JSON}",
        "Your reply must be a single valid JSON object.",
        "json_valid",
    ),
    Pattern(
        "json",
        rf"\b(?:nothing|no (?:\w+ )?(?:text|words)|(?:not|n't|never) \w+ any\w*(?: \w+){{0,2}}) "
        rf"(?:outside(?: of)?|but|except|other than) {_A_JSON}",
        "Do not add anything outside of the JSON object.",
        "json_valid",
        cue="outside|but|except|other than",
    ),
    Pattern(
        "json",
        r"(?:^(?!json\Z)|[,:] )(?:(?:in|only|valid|strict|raw|en) ){0,3}json(?: format| output"
        r"| valide| strict)?"
        r"(?:(?: only| uniquement| seulement|,? please| is required)\b|(?<!, json)(?<!: json)"
        r"(?:[.!]|\Z))",
        "JSON only.",
        "json_valid",
    ),
]
NOT_JSON = [
    veto(
        r"\b(?:pas|jamais|not|never|rather than|instead of|plutôt qu\w*) (?:\w+ ){0,3}json",
        "Answer in prose rather than in JSON.",
    ),
    veto(
        r"json(?: format| object)?,? (?:or|ou|followed|after|at the end)\b",
        "Reply in JSON or YAML.",
    ),
    veto(
        r"\b(?:then|tool|arguments?|parameters?|logs?|api|questions?|each (?!$answer))\b(?=.*json)",
        "Write the tool arguments in JSON.",
    ),
    # The fence would fail the check.
    veto(
        r"^(?!.*\b(?:$not|not?)\b).*(?:```json|\bfence|bloc de code)",
        "Reply with JSON inside a code fence.",
    ),
]
KEYS = Pattern(
    "keys",
    r"\b(?:with|has|having|contain(?:s|ing)?|avec|contenant) "
    r"(?:(?:exactly|only|the|these|following|two|three|four|five|les) )*"
    r"(?:keys?|fields?|clés?|champs?)(?: suivante?s)?(?: ?:)? (?P<keys>\w+(?:$or\w+){0,50})"
    r"(?=[.;]|\Z)",
    'Reply with a JSON object with the keys "label" and "score".',
    "json_valid | json_keys label, score",
    cue="key|field|clé|champ",
)

_PRONOUNS = {"tu": "fr", "vous": "fr", "du": "de", "sie": "de", "tú": "es", "usted": "es"}
_PRONOUN = rf"(?P<form>{'|'.join(_PRONOUNS)})\b"
_VERBS = {"tuto": "tu", "vouv": "vous", "duz": "du", "siez": "sie", "tute": "tú"}
ADDRESS = [
    Pattern(
        "address",
        r"\b(?P<form>tuto[iy]|vouvo[iy]|duz|siez|tutea)"
        r"(?:e|es|ez|er|ement|ant|en|r)?\b(?P<never>(?: $word)? (?:pas|jamais|$banned)\b)?",
        "Tutoiement.",
        "informal_address fr",
        cue="tuto|vouvo|duz|siez|tutea",
    ),
    Pattern(
        "address",
        r"\b(?:address\w*(?: $word){1,3}? (?:as|with|using)|us(?:e|ing)|utilise[rz]?|emploie"
        r"|employez|dis|dites)(?P<never> pas| jamais)?"
        r"(?: (?:the|le|always|toujours|only|formal|informal|polite|familiar|french|german|spanish"
        r"|pronoun|form)){0,5} \(?"
        rf"{_PRONOUN}(?=\)|$everywhere| (?:form|pronoun|when|with|to|instead|rather|in|avec|pour"
        r"|plutôt|aux?|à)\b)",
        'Address the customer as "Sie".',
        "formal_address de",
        cue=r"\b(?:tu|vous|du|sie|tú|usted)\b",
    ),
]
PATTERNS = [*BANS, *JSON, *NOT_JSON, KEYS, *ADDRESS]
CUE = rf"{_THING_CUE}|json|tuto|vouvo|duz|siez|tutea|\b(?:tu|vous|du|sie|tú|usted)\b"


def read(statement: Statement) -> Iterator[dict[str, Any]]:
    text = statement.text
    if re.search(_THING_CUE, text):
        yield from _bans(statement)
    if "json" in text and not statement.in_part:
        yield from _json(statement)
    for _, match in matches(ADDRESS, text):
        if unconditional(match):
            form = match["form"]
            pronoun = next((p for stem, p in _VERBS.items() if form.startswith(stem)), form)
            formal = (pronoun in ("vous", "sie", "usted")) != bool(match["never"] or negated(match))
            name = "formal_address" if formal else "informal_address"
            yield {"type": name, "language": _PRONOUNS[pronoun]}


def _bans(statement: Statement) -> Iterator[dict[str, Any]]:
    for kind, match in matches(BANS, statement.text):
        named = [name for name, thing in _THINGS.items() if re.search(thing, match["things"])]
        if kind == "wanted":
            if not negated(match):
                yield from ({"type": name, "overruled": True} for name in named or ["no_list"])
        elif unconditional(match) and not in_one_part(match) and not statement.in_part:
            yield from ({"type": name} for name in named)


def _json(statement: Statement) -> Iterator[dict[str, Any]]:
    for _, match in matches(JSON, statement.text):
        around = f"{before(match)[-30:]}{match[0]}{after(match)}"
        if negated(match) or any_found(NOT_JSON, around):
            continue
        described = before(match).endswith(("who can ", "that can ", "finally "))
        if described or in_one_part(match) or not unconditional(match):
            continue
        yield {"type": "json_valid"}
        keys = KEYS.search(statement.text)
        if keys and not re.search(r"array|list|tableau|each|objects|\b(?:or|ou)\b", statement.text):
            quotes = iter(statement.quotes_in(*keys.span("keys")))
            written = compiled("$or").split(statement.cased[slice(*keys.span("keys"))])
            if all(key == QUOTE or QUOTE not in key for key in written):
                names = [next(quotes) if key == QUOTE else key for key in written]
                yield {"type": "json_keys", "keys": names}
