"""What a limit is a limit on: the whole answer, one part of it, or something else altogether."""

import re

from ablatio.method.rules.proposals.patterns import after, any_found, before, compiled, veto
from ablatio.method.rules.proposals.statements import Statement

_VERB_FOLLOWS = veto(
    r"^(?: long)? (?:is|are|get|gets|ship|ships|need|needs|require|requires|qualify|$must|may|can"
    r"|est|sont|peu(?:t|vent))\b(?! (?:required|needed|allowed|expected|enough|the (?:limit|max)))",
    "Replies under 5 words are flagged.",
)
BEHIND = [
    _VERB_FOLLOWS,
    veto(
        r"^(?: long| max\w*| or (?:less|fewer))?,? ?\(?(?:(?:each|apiece|chacune?)\b(?! "
        r"(?:time|$answer))"
        r"|(?:per|par|/|(?:for|in|on|to|pour|dans) (?:each|every|chaque)) ?+(?!$answer|r[ée]p))",
        "Use at most 16 words per bullet.",
        cue="each|every|apiece|cha|per|par|/",
    ),
    veto(
        r"^(?: long)?(?: (?:in|for|as|dans|pour) (?:the |a |your |any |le |la |les |l')"
        r"(?:$word )?| )"
        r"$part\b|\b(?:sections?|headings?|fields?|keys?) (?:called|named|titled|labell?ed)\b",
        "Use at most 8 words in the title.",
        cue="[a-z]",
    ),
    veto(
        r"^(?: long)? (?:in|for|to|dans|pour) (?:(?:the|a|an|any|one|your|le|la|une?) )?$artefact",
        "Write at most 200 words in NOTES.md.",
        cue=r" (?:in|for|to|dans|pour) ",
    ),
    veto(
        r"^ (?:of (?:code|the|context|$word (?:from|per))|from|that "
        r"(?:start|begin|end|rhyme)|starting"
        r"|beginning|(?:be |are )?in (?:all )?(?:cap|upper|bold|italic)|with (?:all )?"
        r"(?:cap|upper)|in a row|verbatim"
        r"|(?:that|which) (?:is|are)|(?:written )?in all|de code|en (?:gras|majuscules))",
        "Use at least 3 words in all capital letters.",
        cue="^ ",
    ),
]
"""Searched in the words behind a limit on length."""

AHEAD = [
    veto(
        r"\b(?:highlight|bold|italici[sz]e|capitali[sz]e|underline|quote|cite|copy|repeat|read|skip"
        r"|(?:start|begin|open|end|close|finish|conclude)(?: \w+){0,2} with|followed by|add|append"
        r"|(?:commenc|termin)\w+ par|ajoute\w*) (?:\w+ )?\Z",
        "Start with at most two sentences.",
        cue="highlight|bold|itali|capitali|underline|quote|cite|copy|repeat|read|skip|with|by|add"
        "|append|par|ajoute",
    ),
    veto(
        r"^(?:(?:always|please|politely) )?(?:greet|introduce|decline|refuse|apologi[sz]e"
        r"|acknowledge"
        r"|thank|confirm|restate|ask|salue\w*|présente\w*)\b(?!.*\b(?:and|et|$answer)\b)",
        "Greet the user in one sentence.",
        cue="greet|introduce|decline|refuse|apolog|acknowl|thank|confirm|restate|ask|salue"
        "|présente",
    ),
    veto(
        r"\b(?:include|add|append|(?:start|begin|end) with|followed by|ajoute\w*) (?:an?|une?) "
        r"(?:$word ){1,3}\(?\Z",
        "Include a summary of at most 30 words.",
        cue=" (?:an?|une?) ",
    ),
    veto(
        r"\b(?:summari[sz]e|translate|process|accept|reject|ignore|review|analy[sz]e|shorten|split"
        r"|truncate|flag) "
        r"(?:$word ){1,4}(?<!\bin )(?<!\bto )(?<!\bwith )(?<!\busing )(?<!\bno )(?<!\binto )\Z",
        "Summarize articles longer than 500 words.",
        cue="summari|translate|process|accept|reject|ignore|review|analy|shorten|split|truncate"
        "|flag",
    ),
    veto(
        r"\b(?:then|first|next|finally|puis|ensuite|d'abord),? "
        r"(?:give|add|provide|explain|summari[sz]e"
        r"|restate|describe|résume\w*|explique\w*)\b",
        "Give the code, then explain it in under 50 words.",
        cue="then|first|next|finally|puis|ensuite|abord",
    ),
]
"""Searched in the words ahead of a limit on length."""

_MENTION = (
    r"(?P<other>\b(?:user|customer|client|commit|error|log)"
    r"(?:'s|s')? $answer|(?<![\w./-])$artefact(?: $piece\b| $answer\b)?)|\b(?P<answer>$answer)\b"
    r"|(?P<each>\b(?:each|every|per|chaque|chacune?)\b(?! (?:of your |single )?"
    r"(?:$answer|time|day)))"
    # "Have a title" and "write 3 paragraphs" name what the answer holds, not what is limited.
    r"|\b(?:ha(?:ve|s|ving)|with|includ\w+|contain\w*) an? $part(?=[^;]*(?:,| and) )"
    r"|(?<!# )(?<!#-)\b(?P<part>$part)\b(?![ -](?:count|limit))|\b(?P<piece>$piece)\b"
)
_TOPIC = (
    r"\b(?:answer|rewrite|rephrase|summari[sz]e|translate|explain|réponds à) "
    r"(?:(?:the|this|following|user's|la|les) ){1,3}$part|\ba few sentences|<<[^<>]*>>|\b(?:about"
    r"|regarding|on|sur|called|titled|named)\b(?:(?! and | that | which | with )[^,.:(])*"
)
_SUBJECT = (
    r"\b(?:keep|limit|restrict|cap|(?:limit|gard)e[sz]?) "
    r"(?P<object>(?:\S{1,60} ){1,8}?)"
    r"(?:to|at|à|short|brief|concise|under|below|within|less|fewer|sous|\Z)\b"
    r"|(?:^|, |\b(?:sure|ensure|that) )(?P<subject>(?:$word ){1,5}?)(?:ne )?"
    r"(?:$must|is|are|can|cannot|may)\b"
    r"|^(?P<label>(?:$word ?){1,3})[:(] ?"
)
_GENERIC = (
    r"\b(?:$answer|$piece|it|this|that|there|you|yourself|things|toi|vous|tu|il|words?|rules?|limit"
    r"|format|style|note|important|constraints?|tone|reminder|concise|brief|short|brevity|max\w*"
    r"|règles?|rappel|consignes?|contraintes?|ton|bref|concis|$write)\b"
)


def limits_the_whole(statement: Statement, match: re.Match[str]) -> bool:
    ahead, behind = before(match), after(match)
    if any_found(BEHIND, behind) or any_found(AHEAD, ahead):
        return False
    if re.search(r"\b(?:total|overall|altogether)\b", ahead[-30:] + match[0] + behind[:12]):
        return "each " not in ahead
    is_short = len(ahead.split()) <= 3 and not re.search(r"\b(?:has|have) \Z", ahead)
    # "Limit the title to" and "the number of words in the title" hold their subject in the match.
    ahead += re.sub(r"(?:number|count|nombre) (?:of|de) \w+", "length", match[0].partition("#")[0])
    mentions = _mentions(ahead)
    # In "the poem must have a title and use at most", the second verb has the first one's subject.
    if compiled(r"(?:,|\band) (?:$must )?(?:be|have|has|use|contain|include)s? \Z").search(
        before(match)
    ):
        mentions = mentions[:1]
    last = mentions[-1] if mentions else None
    if last == "answer" and "each" not in mentions:
        return not statement.in_part or bool(re.search("entire|whole|your", ahead))
    if "each" in mentions or last == "part" or statement.in_part:
        return False
    if last == "other" and not before(match).endswith((" in ", " en ")):
        return False
    subjects = [m[m.lastgroup or 0] for m in compiled(_SUBJECT).finditer(ahead)]
    if subjects and not compiled(_GENERIC).search(subjects[-1]):
        return False
    if last is None and _about_a_part(statement.previous + ahead, before(match)):
        return False
    return bool(subjects or is_short or compiled(r"\b$write\b").search(ahead))


def _mentions(ahead: str) -> list[str]:
    """The kinds of thing that the words name, in order, leaving the topic aside."""
    named = compiled(_MENTION).finditer(compiled(_TOPIC).sub("", ahead))
    return [mention.lastgroup for mention in named if mention.lastgroup]


def _about_a_part(previous: str, ahead: str) -> bool:
    """As in "Add a title. Keep it under 10 words."."""
    refers_back = not ahead or re.search(r"\b(?:it|they|them|this|il|elle)\b", ahead)
    introduces = (
        r"\b(?:add|include|suggest|(?:start|begin|end) with|write|give|ajoute\w*) (?:an?|une?) "
        r"(?:$word )?$part\b"
    )
    return bool(refers_back and compiled(introduces).search(previous))


def limits_an_offer(match: re.Match[str]) -> bool:
    """ "Orders under 20€ ship free" and "plans cost up to $99" state facts, and limit nothing."""
    if _VERB_FOLLOWS.search(after(match)):
        return False
    ahead = before(match)
    if re.search(r"\b(?:for|on|pour) (?:\w+ ){1,2}\Z", ahead) and "most" not in match[0]:
        return False
    firm = r"\b(?:$not|max\w*|most|limit\w*|cap\w*|plafon\w+|budget|au plus)\b"
    offers = (
        r"\b(?:$must|keep|stay|only|offer|suggest|recommend|quote|approve|give"
        r"|propos\w+|recommand\w+|offre\w*|reste\w*)\b"
    )
    return not ahead or any(compiled(words).search(ahead + match[0]) for words in (firm, offers))
