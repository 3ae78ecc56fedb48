"""Traces a proven symptom to the edits that cause it."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ablatio.method.studies.confirmation.draws import Variant, each
from ablatio.method.studies.confirmation.trials import Bench, Proof

Apply = Callable[[Sequence[str]], Variant]
"""The prompt with just these edits made."""


class Cause(NamedTuple):
    edits: list[str]
    """Undo any one of them, and the symptom goes."""
    suffices: bool
    """Whether they cause it without the other edits."""
    proof: Proof


def trace(bench: Bench, proof: Proof, edits: Sequence[str], apply: Apply) -> Cause | None:
    """Undoes each edit in turn. That costs more calls than halving, but far fewer rounds.

    None when the symptom was luck after all, and doesn't show again.
    """

    def recurs(made: Sequence[str], sure: float = 4.0) -> bool:
        return bool(made) and bench.recurs(proof, apply(made), sure)

    def needed(among: Sequence[str], sure: float = 4.0) -> list[str]:
        stays = each(lambda undone: recurs([e for e in among if e != undone], sure), among)
        return [edit for edit, persists in zip(among, stays, strict=True) if not persists]

    if len(edits) == 1:
        return Cause(list(edits), True, proof)
    # One reply clears an edit at first. A slip can clear a guilty one, so the result is checked.
    group = needed(edits, sure=1.2)
    if not recurs(group):
        if not recurs(edits):
            return None
        group = needed(edits)
    if not group:
        # There are several causes, each enough by itself. Fewer edits hold only one of them.
        size = bisect_left(range(len(edits)), True, key=lambda size: recurs(edits[:size]))
        group = needed(edits[:size]) or [edits[size - 1]]
    if not recurs(group):
        return Cause(group, False, proof)
    return Cause(needed(group) or group, True, proof)
