"""What confirmation concludes, and the sentences that say it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ablatio.method.results import Advice, Lead, Pruned, Support
from ablatio.method.studies.confirmation.trials import Proof


@dataclass(frozen=True)
class Finding:
    advice: Advice
    reason: str
    redundant_with: list[str] = field(default_factory=list)
    support: list[Support] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)


@dataclass(frozen=True)
class Confirmation:
    findings: dict[str, dict[str, Finding]]
    """By model, then by segment."""
    pruned: Pruned


def keep(proof: Proof) -> Finding:
    return Finding("keep", f"Without it: {proof.sentence}.", [], [proof.support], [proof.lead])


def harmful(proof: Proof) -> Finding:
    reason = f"Without it: {proof.sentence}. Nothing else is lost."
    return Finding("harmful", reason, [], [proof.support], [proof.lead])


def redundant(proof: Proof, others: Sequence[str]) -> Finding:
    reason = f"It can go alone, but not with {', '.join(others)}. Then: {proof.sentence}."
    return Finding("redundant", reason, list(others), [proof.support])


def untested(sentence: str) -> Finding:
    said = " ".join(sentence.split())[:200]
    reason = f"Nothing changed, but no scenario comes near “{said}”. Add a scenario that does."
    return Finding("untested", reason)


def removable() -> Finding:
    reason = "Nothing changed without it, alone or with the other removable segments."
    return Finding("removable", reason)


def inconclusive(reason: object) -> Finding:
    return Finding("inconclusive", str(reason))
