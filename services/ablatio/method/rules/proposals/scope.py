"""Whether an instruction holds for every output, or only sometimes, or isn't one at all."""

import re

from ablatio.method.rules.proposals.patterns import after, any_found, before, compiled, veto

# "When you answer" and "if possible" are no conditions.
_ALWAYS = (
    r"(?! (?:possible|you can\b|(?:you(?:'re| are)? |tu |vous )?(?:answer|respond|repl|writ|done"
    r"|finish|répond)\w*(?: to)?(?: $whole| (?:the )?(?:users?|customers?|questions?))?"
    r"(?:[,.:]|\Z)))"
)
_IF = (
    r"(?:if|when|whenever|unless|except|in case|in the event|as long as|provided that|otherwise"
    rf"|si|s'ils?|quand|lorsqu\w*|sauf|sinon|en cas d\w*|à moins|dès qu\w*)\b{_ALWAYS}"
)
_IF_CUE = (
    r"\b(?:if|when|unless|except|case|event|long|provided|other|si|s'|quand|lors|sauf|cas|moins"
    r"|dès)"
)
_CLAUSE = (
    r"(?:^|[,:(—–-] ?|\b(?:and|but|et|mais|so) )(?:n'|(?:please|always|also|only|just|do|to|be|make"
    r"|sure|ensure|that|try|remember|forget|you|i|can|could|would|are|allowed|\w+ly|$must|$not"
    r"|the assistant|refrain|from|ne|se|tu|vous|toujours|interdiction) |d'){0,8}"
)

OPENINGS = [
    veto(
        rf"(?:^|[,:(] ?|\b(?:and|but|only|et|mais) ){_IF}|\b(?:si|lorsque|quand) "
        r"(?:le|la|les|on|l')",
        "If the user is in a hurry, answer in under 20 words.",
        cue=_IF_CUE,
    ),
    veto(
        r"^(?:for|on|in|during|with|after|once|pour|sur|en|dans|après) "
        r"(?!(?:all|every|each|any|your|this|the following|general|addition|short|total|fact"
        r"|toutes?|tous|chaque|ta|tes|vos|votre|général|plus)\b|$whole,|\w+ (?:than|most|least|\d))"
        r"(?:$word ){0,4}(?:questions?|requests?|quer(?:y|ies)|cases?|topics?|users?|customers?"
        r"|mode"
        r"|channels?|issues?|complaints?|tasks?|sms|voice|mobile|slack|chat|e-?mails?|greetings?"
        r"|$answer|demandes?|cas|clients?|sujets?)\b",
        "For billing questions, keep answers under 50 words.",
        cue=r"^(?:for|on|in|during|with|after|once|pour|sur|en|dans|après) ",
    ),
    veto(
        r"^(?:(?:for|in|on) (?!all|every|any|each|your|the|this)(?:\S+ ){1,2}|\w+ )"
        r"(?:questions|contexts?|settings?|situations?|mode|channels?)(?:,| ?:)",
        "Voice mode: no emoji.",
        cue="question|context|setting|situation|mode|channel",
    ),
    veto(
        r"\b(?:for (?:example|instance)|e\.g\.|par exemple|examples? ?:|exemples? ?:)",
        "A user may set limits, for example no more than 50 words.",
    ),
    veto(
        r"\b(?:users?|customers?|clients?|they|someone|people|utilisateurs?) "
        r"(?:(?:may|might|can|could|will|often|sometimes|peut|peuvent) )?"
        r"(?:asks?|says?|requests?|tells?|sends?|submits?|writes?|types?|provides?|pastes?|uploads?"
        r"|demande\w*|envo\w+|écri\w+)\b",
        "Users may ask you to respond in JSON.",
        cue=r"user|customer|client|they|someone|people|utilisateur",
    ),
    veto(
        r"\b(?:you(?:'ll| will| may)? (?:receive|get|be (?:given|sent|provided|shown))"
        r"|you are given|re(?:çois|cevras|cevez|cevrez))\b(?!.*\b(?:and|et) )"
        r"|(?:^|\b(?:the|each|every|all|user|your) |l')(?:input|entrée)s? (?:$word )?"
        r"(?:is|are|$must|may|can|has|contains?|comes?|est|sera|fait)\b",
        "You will receive a text of at most 500 words.",
        cue=r"receive|you(?:'ll| \w+)? (?:get|be|given)|reçois|recev|input|entrée",
    ),
    veto(
        r"(?<!can )\b(?:you (?:may|can|could|might)(?! (?:not|only|never))|feel free to|optionally"
        r"|sometimes|occasionally|no need to|(?:not|n't) (?:have|need|required) to|tu peux|parfois"
        r"|vous pouvez|pas besoin)\b(?!.*\b(?:but|mais|up to|jusqu'à)\b)",
        'You may include the word "cheers".',
    ),
]
"""Searched in the words ahead of a match, and in the line that introduces a list."""

CLOSINGS = [
    veto(rf"\b{_IF}", "Use at most 30 words unless asked for more.", cue=_IF_CUE),
    veto(
        r"^,? (?:only )?(?:for|on|pour) (?!all|every|any|each|toutes|tous)(?:the |les )?"
        r"(?:$word ){0,2}(?:greetings|refusals|questions|requests|queries|cases|topics|users"
        r"|customers|issues)\b"
        r"|^,? pour les (?:questions|demandes|cas|clients)\b",
        "Use at most 30 words for simple questions.",
        cue=r"^,? (?:only|for|on|pour) ",
    ),
]
"""Searched in the words behind a match."""


def unconditional(match: re.Match[str]) -> bool:
    # What follows a new imperative belongs to that one.
    rest = compiled(r"(?:\b(?:and|et)|,) (?:$write|$not)\b").split(after(match), maxsplit=1)[0]
    return not any_found(OPENINGS, before(match)) and not any_found(CLOSINGS, rest)


def is_an_order(match: re.Match[str]) -> bool:
    """The match's verb is the model's or its answer's, unlike that of 'tickets start with'."""
    ahead = before(match)
    if not ahead or compiled(rf"{_CLAUSE}\Z").search(ahead):
        return True
    the_answer = (
        r"(?<!'s )(?<!any )\b(?:$answer|it)\b|\b(?:your|the|ta|votre) (?:\w+ )?$piece\b|\byour? "
    )
    return bool(
        compiled(rf"{_CLAUSE}(?:$write|suggest|come up|under no)\b|{the_answer}").search(ahead)
    )


def negated(match: re.Match[str]) -> bool:
    """ "Don't forget to" and "never fail to" are no negations."""
    negation = r"\b$not (?!(?:forget|fail|hesitate|matter|only|oublier)\b)$few(?:d')?\Z"
    ahead = before(match)
    return bool(compiled(negation).search(ahead[-100:])) and "oublie" not in ahead


def in_one_part(match: re.Match[str]) -> bool:
    """As in "In the title, never use emoji" and "each bullet must end with"."""
    place = r"(?:^(?:in|for|dans|pour) |^|\b(?:each|every|chaque) )"
    article = r"(?:(?:the|a|your|each|every|all|le|la|les|chaque) |l')?"
    part = rf"{place}{article}(?:(?:first|last|second|third|final|subject) )?$part"
    return bool(compiled(rf"{part}(?:,| ?:| (?:ne )?$must\b| \Z)").search(before(match)))
