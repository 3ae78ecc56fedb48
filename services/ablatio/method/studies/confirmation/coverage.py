"""Whether the scenarios could have set a segment off. Silence is evidence only if they could."""

import re
from collections.abc import Iterable, Sequence

from ablatio.method.scoring.traits import text_facts, words_in
from ablatio.method.scoring.traits.lexicon import STOP_WORDS, word_set
from ablatio.method.text import sentences

# Where a word has a second sense ("si", "se", "als"), it counts only at the start of a sentence.
_CONDITION = re.compile(
    r"^(?:when|once|should|in case|upon|during|before|after|on request|for (?:an?|any|all|"
    r"questions|requests)|any(?:one|body)|whoever|customers who|users who|si|s['’]il|"
    r"quand|lorsqu\w*|bei|cuando|ante|se|quando|caso|als|bij|om|når|när|hvis|jos|kun|"
    r"gdy|когда|при)\b"
    r"|\b(?:if|unless|whenever|in the event|in case of|when (?:a|an|someone|somebody|anyone|asked|"
    r"they|you|users?|customers?|the \w+ \w+s)|en cas d\w|dès qu\w|wenn|falls|sobald|sofern|"
    r"en caso de|siempre que|in caso di|qualora|em caso de|sempre que|indien|wanneer|jeśli|"
    r"jeżeli|если|eğer)\b"
    r"|如果|若|一旦|如遇|当.{1,30}时|場合|たら|ときは|際は|경우",
    re.IGNORECASE,
)
_INSTRUCTION = re.compile(
    r"(?:^|[:;,] |\byou )(?:never|always|do not|don['’]t|avoid|only|under no|send|refer|tell|"
    r"direct|escalate|forward|route|redirect|transfer|hand|refuse|decline|reject|report|warn|advise|"
    r"offer|ask|give|call|flag|point|recommend|verify|confirm|require|remind)\b"
    r"|\b(?:must|shall|should|needs?|requires?|may not|cannot|can['’]t"
    r"|(?:is|are) (?:not )?(?:allowed|permitted|"
    r"required|forbidden|prohibited|eligible|refundable|accepted)|doi[st]|doivent|devez|interdit|"
    r"muss|müssen|musst|darf|dürfen|darfst|verboten|debes?|deben|prohibido|dev[ei]|devono|devem|"
    r"vietato|proibido|moet|moeten|нельзя|долж\w+)\b"
    r"|^(?:ne \w+|n['’]\w+) (?:jamais|pas|aucune?)\b|^(?:nunca|jamás|niemals|non \w+ mai)\b"
    r"|^\w+ (?:sie )?(?:nie|niemals|nooit)\b|必须|不得|禁止|不要|请|ください|ないこと",
    re.IGNORECASE,
)
# A bare word before an article or an object pronoun: "Notify the…", "…, thank them".
_IMPERATIVE = re.compile(
    r"(?:^|, )([a-z]+)(?<![^s]s)(?<!ed)(?<!ing)(?<!ly) (?:the|an?|any|all|every|each|them)\b",
    re.IGNORECASE,
)
_NO_VERB = word_set(
    "today now then once over under above behind beside near inside outside across after before "
    "since during like among around through into within while where who whose not even also"
)
# Without one of these a number is a head count, and only colour.
_MEASURE = re.compile(
    r"[%$€£¥]|\d[.,:/ -]\d|\d\W*$|\d ?(?:[a-z]{1,3}\b|[^\W\da-z]|(?:\w+ )?\w{0,8}?(?:day|jour|tag|"
    r"día|giorn|dia|dag|hour|heure|stund|hora|ore|min|sec|week|sem|woche|mon|mois|mes|year|jahr|"
    r"año|ann|euro|dollar|pound|franc|cent|point|mile|met|kilo|gram|degree|word|char))"
    r"|\b(?:max|min|limit|up to|at least|at most|more than|per\b|extension|code|number)",
    re.IGNORECASE,
)
_MANNER = re.compile(
    r"^(?:always |never |do not |don['’]t |you (?:must|should) (?:always )?)?"
    r"(?:be|stay|remain|try|strive|think|do your|give (?:your best|helpful|good))\b",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"\b(?:was|were|had|began|became|founded|opened|started|built|won|ago|était|étaient|fut|"
    r"fondée?|war|waren|wurden?|gegründet|fue|fueron|fundad[oa]|fondat[oa]|foi|werd)\b",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_MARKS = re.compile(r"^[\s#*>•-]*(?:\d{1,2}[.)] )?(?:[^\s:.]+(?: [^\s:.]+){0,2}:\**\s+)?")
_ANYONE = word_set(
    "custo user someo someb anyon ask asked menti want say repor about whene unles never alway "
    "must shoul not perso peopl clien"
)
"""Stems that a condition has whatever it is about."""
_NEAR = 0.6


class Coverage:
    def __init__(self, conversations: Iterable[str], replies: Iterable[str]) -> None:
        self._asked = [_stems(text) for text in conversations]
        self._said = frozenset().union(*map(text_facts, replies))

    def untested(self, segment_text: str, measured: Sequence[str]) -> str | None:
        """The first sentence with a condition, an instruction or a fact that no scenario comes
        near. `measured` holds the lines that a rule checks in every reply."""
        for sentence in sentences(segment_text):
            if sentence.startswith("#"):
                continue
            plain = _MARKS.sub("", sentence)
            if condition := _condition(plain):
                if not self._comes_near(condition):
                    return sentence
            elif any(sentence in line or line in sentence for line in measured):
                continue
            elif facts := _facts(plain):
                if not (facts <= self._said and self._comes_near(plain, share=0.3)):
                    return sentence
            elif _is_instruction(plain) and not self._comes_near(plain):
                return sentence
        return None

    def _comes_near(self, text: str, share: float = _NEAR) -> bool:
        stems = _stems(text)
        return bool(stems) and any(
            len(stems & asked) >= share * len(stems) for asked in self._asked
        )


def _is_instruction(sentence: str) -> bool:
    """One about manner ("always be kind") applies to every reply, so any scenario tests it."""
    verbs = {verb.lower() for verb in _IMPERATIVE.findall(sentence)} - STOP_WORDS - _NO_VERB
    commands = _INSTRUCTION.search(sentence) or (verbs and not _PAST.search(sentence))
    return bool(commands) and not _MANNER.match(sentence)


def _condition(sentence: str) -> str | None:
    """The clause that says when the sentence applies. A story's "when" is none."""
    match = _CONDITION.search(sentence)
    if not match:
        return None
    clause = re.split(r"[,;:，、]", sentence[match.start() :])[0]
    is_story = _PAST.search(sentence) and not _INSTRUCTION.search(sentence)
    return None if is_story and match[0].lower() != "if" else clause


def _facts(sentence: str) -> set[tuple[str, str]]:
    """What a user might be told: a figure, an address or a code. History doesn't count."""
    if _PAST.search(sentence):
        return set()
    return {
        (kind, value)
        for kind, value in text_facts(sentence)
        if kind in ("address", "tag")
        or (kind == "number" and _MEASURE.search(sentence) and not _YEAR.fullmatch(value))
    }


def _stems(text: str) -> set[str]:
    words = (word for word in words_in(text) if word not in STOP_WORDS and not word[0].isdigit())
    return {word.removesuffix("s")[:5] for word in words} - _ANYONE
