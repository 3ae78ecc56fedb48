"""Tells what a segment takes with it, beyond the broken rule that goes when it goes."""

from dataclasses import replace

from ablatio.method.evidence import Reply
from ablatio.method.rules import LengthRule, Rule
from ablatio.method.rules.checks import passes
from ablatio.method.scoring.traits import facts_of, wording_of
from ablatio.method.scoring.traits.lexicon import STOP_WORDS
from ablatio.method.studies.confirmation.norms import Norms
from ablatio.method.studies.confirmation.symptoms import Symptom
from ablatio.method.text import sentences

_SUBSTANCE = frozenset(
    {"number", "address", "tag", "tool", "argument", "field", "refusal", "negation", "language"}
)


def mends_a_rule(symptom: Symptom) -> bool:
    return symptom.kind == "broken" and not symptom.gained


def is_a_loss(symptom: Symptom, segment_text: str, mended: list[Rule], norms: Norms) -> bool:
    if symptom.gained:
        return symptom.kind == "broken"
    segment = Reply("", text=segment_text)
    stated = symptom.trait in facts_of(segment, ()) | wording_of(segment)
    if symptom.kind == "word":
        if not stated or symptom.trait[1] in STOP_WORDS:
            return False
    elif symptom.kind not in _SUBSTANCE:
        return False
    if any(isinstance(rule, LengthRule) for rule in mended):
        # A shorter reply must leave something out. Only what the segment itself gave is a loss.
        return stated and symptom.kind not in ("language", "negation")
    rests = [
        _less_the_offence(reply, mended)
        for scenario in symptom.scenarios
        for _, reply in norms[scenario].controls
    ]
    having = sum(symptom.trait in facts_of(rest, ()) | wording_of(rest) for rest in rests)
    return having > len(rests) / 2


def _less_the_offence(reply: Reply, rules: list[Rule]) -> Reply:
    """Drops what breaks the rules, and the sentence after it, which tends to carry it on."""

    def passing(text: str) -> bool:
        rest = replace(reply, text=text, tool_calls=())
        return all(passes(rule, rest) is not False for rule in rules)

    if passing(reply.text):
        return replace(reply, tool_calls=())
    parts = sentences(reply.text)
    dropped = set()
    for index, part in enumerate(parts):
        head, tail = parts[:index], parts[index + 2 :]
        mends = passing(" ".join([*head, *tail])) and not passing(" ".join([*head, part, *tail]))
        if mends or (passing("") and not passing(part)):
            dropped |= {index, index + 1}
    return replace(reply, text=" ".join(p for i, p in enumerate(parts) if i not in dropped))
