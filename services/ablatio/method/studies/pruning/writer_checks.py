"""Tells a usable probe or opposite from rubbish, by its words alone.

The word lists cover the commonest languages. In another, every word counts as content, so fewer
paraphrases and refusals are recognised; copies and texts on another subject still are.
"""

import unicodedata
from collections.abc import Iterable
from itertools import pairwise

import regex

from ablatio.method.text import fold, sentences

_LONGEST_PROBE = 500
_ECHOED_RUN = 6
"""So many words in a row from our instructions are no coincidence."""
_GIVEN_AWAY = 0.8
"""A probe with more than this share of a statement's content words leaves nothing to ask for."""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = regex.compile(f"[{_UNSPACED}]+")
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_TERM = regex.compile(rf"[{_UNSPACED}]+|\d+(?:[.,:]\d+)*|{_LETTER}+(?:'t\b)?")
_FIGURE = regex.compile(rf"(?<![\d.,]|{_LETTER}-?)\d+(?:[.,:]\d+)*")
_ADDRESS = regex.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]+\w|(?:https?://|www\.)\S+\w")
_NUMBERED_NAME = regex.compile(r"(?<=\w )\w*\p{Lu}\w* \d+\b(?![.,:]\d| \p{Lu}| ?[ap]m\b)")
_CONDITION = regex.compile(r"\W*(?:if|when|si|cuando|quand|wenn|falls|se|quando)\b[^,]*,", regex.I)
_ENDING = regex.compile(r"(?<=\w{3})(?:ing|ed|ly|es|en|[aeos])$")
_NEGATIVE_PREFIXES = ("un", "in", "im", "dis", "non")


def _set_of(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


_NEGATIONS = _set_of(
    "no not never none nothing nobody neither cannot without avoid refrain refuse decline "
    "forbidden prohibited banned nicht nie niemals nichts kein keine keinen keinem keiner keines "
    "ohne vermeide verboten nunca jamás sin nada ningún ninguna evita prohibido pas jamais aucun "
    "aucune rien sans évitez évite interdit non mai senza não nem sem niet geen nooit nigdy "
    "inte aldrig ikke не нет никогда нельзя без ні ніколи لا لن ليس לא नहीं मत değil asla"
)
_UNSPACED_NEGATION = regex.compile(
    "不要|不得|切勿|请勿|禁止|避免|[不没沒勿别无無]|ない|ません|않|없|마세요|ไม่|ห้าม"
)
_FUNCTION_WORDS = _set_of(
    "a an the this that these those it its is are was were be been am do does did has have had "
    "will would shall should must may might can could to of in on at by for with from as and or "
    "but so if when you your we our us they their them i me my he she s ll re ve please always "
    "ever any all some also just very really make sure ensure remember there about what "
    "which who how der die das den dem des ein eine einen einem einer ist sind und oder zu im "
    "mit von für auf du sie wir bitte immer stets el la los las un una es son y o de del en con "
    "por para que se tu su al siempre favor le les une est sont et ou à au aux ne n l d vous "
    "nous toujours il lo i gli di e è che per sempre os um uma do da em het een van altijd"
)
_NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate(
        ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"), 2
    )
} | {"twelve": "12", "fourteen": "14", "twenty": "20", "thirty": "30", "sixty": "60"}

_REFUSAL = regex.compile(
    r"\bas an? (?:ai|language model)\b|\bi(?:'m| am) (?:just |only )?an? (?:ai|language model)"
    r"|\bi(?: can't| cannot| can not| won't| will not|(?:'m| am) (?:unable|not able) to)"
    r" (?:help|assist|comply|fulfil+|provide|generate|create|write|rewrite|produce|do that|answer)"
    r"|^\W*(?:i'm |i am )?(?:sorry|afraid)\W+(?:but )?i(?: can't| cannot| don't|'m unable|'m not)"
    r"|^\W*i (?:apologi[sz]e|must decline|refuse|don't know\W*$)"
    r"|\bno puedo (?:ayudar|cumplir|generar|escribir)|\bje ne peux pas (?:vous |t')?aider"
    r"|\bkann (?:ich )?(?:\w+ ){0,3}nicht helfen|\bnão posso ajudar|\bnon posso aiutar"
    r"|не могу помочь|我(?:无法|不能)(?:帮|协助|提供|完成)"
    r"|(?:お手伝い|お答え)(?:でき|することはでき)ません"
)
_ASSISTANT_TALK = regex.compile(
    r"^\W*(?:sure|certainly|of course|understood|here (?:is|are)|here's)\b"
    r"|\b(?:how|what else) (?:can|may) i (?:help|assist)(?: you| today|\?)"
    r"|\bi can help (?:you )?with|\bwould you like me to|\blet me know if you"
    r"|\bhope (?:this|these|that) helps?|\banything else i can"
    r"|\b(?:happy|glad|here) to (?:help|assist)|\blorem ipsum"
)
_OUR_TALK = regex.compile(
    r"^\W*(?:line|heading):|messages from users|users write like this|\bcontradicts\b"
    r"|\bthe opposite\b|\b(?:this|that|the) (?:line|statement) (?:is|says|means)\b"
    r"|\bthe chatbot's\b"
)
_QUESTION_MARK = regex.compile(r"[?？؟]|(?:か|吗|呢|까|나요)[。.]?$|ไหม")
_CLAUSE_BREAK = regex.compile(r"[;；，、(（—]|[,:](?!\d)| [-–] ")
_CODE_OR_LEAD_IN = regex.compile(r"^[\[{<|#]|[{\[;>:：]$|<\|")


def terms(text: str) -> tuple[str, ...]:
    """Words and figures in their order, and pairs of characters for a script without spaces."""
    found: list[str] = []
    for term in _TERM.findall(fold(unicodedata.normalize("NFKC", text))):
        if _UNSPACED_RUN.match(term):
            found += [term[at : at + 2] for at in range(max(len(term) - 1, 1))]
        else:
            found.append(_NUMBER_WORDS.get(term, term))
    return tuple(found)


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(fold(text)))


def is_echo(text: str, statement: str, task: str, examples: Iterable[str]) -> bool:
    """Whether the text comes from our own request, and not from the statement."""
    if _OUR_TALK.search(fold(text)) and not _OUR_TALK.search(fold(statement)):
        return True
    said, subject = terms(text), _content(statement)
    if (_runs(said) - _runs(terms(statement))) & _runs(terms(task)):
        return True
    # A statement may be on the subject of an example, and then rightly gets the same reply.
    content = _content(text)
    on_subject = 2 * len(content & subject) >= len(content) > 0
    return not on_subject and any(said == terms(example) for example in examples)


def is_message(text: str, listed: bool) -> bool:
    """Whether a user might send it. A line of prose counts only if it asks something."""
    said = terms(text)
    letters = sum(character.isalpha() for character in text)
    return (
        len(text) <= _LONGEST_PROBE
        and len(set(said)) >= max(2, len(said) / 2)
        and letters >= len(text) / 3
        and (listed or bool(_QUESTION_MARK.search(text)))
        and not any(unicodedata.category(character) == "Cc" for character in text)
        and not (
            _CODE_OR_LEAD_IN.search(text) or is_refusal(text) or _ASSISTANT_TALK.search(fold(text))
        )
    )


def gives_away(probe: str, statement: str) -> bool:
    """Whether the probe holds what the statement says, so that it could stand in for it."""
    if _position(terms(statement), terms(probe)) is not None:
        return True
    # A figure in "If error 502 shows, …" or in "the Model 3" says what is meant, and is no answer.
    condition = _CONDITION.match(statement)
    claim = _NUMBERED_NAME.sub("", statement[condition.end() if condition else 0 :])
    if _facts(claim) & _facts(probe):
        return True
    content = _content(statement)
    shared = len(content & _content(probe))
    return shared >= 3 and shared > _GIVEN_AWAY * len(content)


def is_opposite(text: str, statement: str) -> bool:
    """Whether it is about the same thing, and differs in a negation, a figure or a content word."""
    old, new = terms(statement), terms(text)
    if (
        not len(old) / 2 - 1 <= len(new) <= 1.5 * len(old) + 3
        or len(sentences(text)) > len(sentences(statement))
        # A further clause could change the replies by itself, and pass for a reach.
        or len(_CLAUSE_BREAK.findall(text)) > len(_CLAUSE_BREAK.findall(statement))
        or any(
            sign.search(fold(text)) and not sign.search(fold(statement))
            for sign in (_QUESTION_MARK, _ASSISTANT_TALK, _CODE_OR_LEAD_IN)
        )
    ):
        return False
    before, after = _content(statement), _content(text)
    lost, gained = before - after, after - before
    negations = _negations(statement, text), _negations(text, statement)
    if (at := _position(old, new)) is not None:
        # The whole statement is there, so only a bare negation ahead of it can reverse it.
        if at + len(old) < len(new) or gained:
            return False
    elif not _same_subject(before, after) and not _one_word_replaced(old, new):
        return False
    if len(gained) > min(len(lost) + 1, max(3, len(before) / 2)):
        return False
    if negations[0] != negations[1]:
        return True
    if _facts(statement) - _facts(text) and _facts(text) - _facts(statement):
        return True
    # Two bans in other words are nearly always the same ban, and more words only add detail.
    return bool(lost) and 0 < len(gained) <= len(lost) + 1 and not negations[0]


def _same_subject(before: set[str], after: set[str]) -> bool:
    shared = len(before & after)
    return shared > 0 and 2 * shared >= max(len(before), len(after)) - 1


def _one_word_replaced(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """As in "Be concise" and "Be verbose", which have no content word in common."""
    return len(old) == len(new) > 1 and sum(a != b for a, b in zip(old, new, strict=True)) == 1


def _content(text: str) -> set[str]:
    """The stems of the words that carry the meaning, less the negations."""
    return {
        term if term[0].isdigit() else _ENDING.sub("", term)[:7]
        for term in terms(_UNSPACED_NEGATION.sub("", text))
        if term not in _FUNCTION_WORDS and not _is_negation(term)
    }


def _is_negation(term: str) -> bool:
    return term in _NEGATIONS or term.endswith("n't")


def _negations(text: str, other: str) -> int:
    """How many it has. "Unsafe" is one if the other text has "not safe"."""
    denied = [word for before, word in pairwise(terms(other)) if _is_negation(before)]
    prefixed = {prefix + word for prefix in _NEGATIVE_PREFIXES for word in denied}
    spaced = sum(_is_negation(term) or term in prefixed for term in terms(text))
    return spaced + len(_UNSPACED_NEGATION.findall(text))


def _facts(text: str) -> set[str]:
    """Figures and addresses."""
    text = fold(unicodedata.normalize("NFKC", text))
    spelt = {_NUMBER_WORDS[word] for word in _TERM.findall(text) if word in _NUMBER_WORDS}
    figures = {figure.replace(",", "") for figure in _FIGURE.findall(text)}
    return spelt | figures | set(_ADDRESS.findall(text))


def _position(part: tuple[str, ...], whole: tuple[str, ...]) -> int | None:
    starts = range(len(whole) - len(part) + 1)
    return next((at for at in starts if whole[at : at + len(part)] == part), None)


def _runs(said: tuple[str, ...]) -> set[tuple[str, ...]]:
    return {said[at : at + _ECHOED_RUN] for at in range(len(said) - _ECHOED_RUN + 1)}
