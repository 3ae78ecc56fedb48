"""What a pruning or a check comes to, in the words that the terminal, pages and notices share."""

import math

from ablatio.method.results import (
    AcceptedLoss,
    Check,
    Pruned,
    Results,
    SegmentResult,
    Sensitivity,
)

NO_CHANGE_FOUND = "No change found."
NOTHING_TO_CUT = "No segment was shown to be safe to cut."
CUTS_CHANGE_REPLIES = "The cuts that you chose change replies to your scenarios."
MOST_IDS_NAMED = 10

_STAYING = ("keep", "redundant", "inconclusive")
_REACHED_BY = {
    "removal": "Reached: replies changed when it was removed.",
    "opposite": "Reached: replies changed when its opposite was put in its place.",
    "other_model": "Reached: another model's replies changed when it was removed.",
}


def cut_despite_change(results: Results) -> bool:
    """Whether the pruned prompt fails its test because of segments that the user named in `cut`.

    Release 1.0.0 also left cuts in a prompt that it could not verify, and nobody asked for those.
    """
    pruned = results.pruned
    asked = any(s.decision == "cut" for model in results.models for s in model.segments)
    return bool(pruned and pruned.removed and not pruned.verified and (asked or pruned.accepted))


def verification(pruned: Pruned) -> str:
    """What "verified" means for this prompt, and what it doesn't."""
    replies = f"{pruned.replies:,} fresh replies" if pruned.replies else "fresh replies"
    found = f"Verified as a whole: no change found in {replies} to your scenarios."
    return sentences(found, sensitivity(pruned.sensitivity))


def check_passed(check: Check) -> str:
    """What follows `NO_CHANGE_FOUND`."""
    return sentences(check.reason, sensitivity(check.sensitivity))


def sensitivity(found: Sensitivity | None) -> str:
    if found is None:
        return ""
    caught = "Nine times in ten, the test would have caught a change in"
    if found.one_scenario is None:
        if found.all_scenarios is None:
            return "The test was too weak to be sure of catching even a change in every reply."
        rest = "It may have missed a rarer one, or one in a single scenario."
        return f"{caught} {_percent(found.all_scenarios)} of all replies. {rest}"
    shares = f"{_percent(found.one_scenario)} of one scenario's replies"
    if found.all_scenarios is not None:
        shares = f"{_percent(found.all_scenarios)} of all replies, or in {shares}"
    return f"{caught} {shares}. It may have missed a rarer one."


def accepted_title(pruned: Pruned) -> str:
    """Stands above the list of accepted losses."""
    title = "Cut on your word, not on the evidence"
    return f'{title}. "Verified" does not cover these:' if pruned.verified else f"{title}:"


def accepted_loss(accepted: AcceptedLoss) -> str:
    return sentences(accepted.summary, accepted.reason and f"Your reason: {accepted.reason}")


def reach(segment: SegmentResult) -> str:
    """Empty where the advice itself says that replies changed, and for results that don't know."""
    if segment.loss:
        return f"What you would lose: {segment.loss.summary}"
    if segment.reached_by:
        return "" if segment.advice == "keep" else _REACHED_BY[segment.reached_by]
    if segment.advice != "untested" or segment.decision == "keep":
        return ""
    if any(probe.inputs or probe.opposite for probe in segment.probes):
        return "Not reached: nothing that was tried showed all of it to matter."
    return "Not reached: no scenario showed it to matter, and it had no probe."


def decision(segment: SegmentResult) -> str:
    if not segment.decision:
        return ""
    reason = f": {segment.decision_reason}" if segment.decision_reason else "."
    return f"You chose to {segment.decision} it{reason}"


def undecided(results: Results) -> list[SegmentResult]:
    """The segments that stay only for want of a decision, each with its loss if a model has one."""
    removed = set(results.pruned.removed) if results.pruned else set()
    found = []
    for by_model in zip(*(model.segments for model in results.models), strict=True):
        untested = [segment for segment in by_model if segment.advice == "untested"]
        stays_anyway = any(s.advice in _STAYING or s.decision for s in by_model)
        if untested and not stays_anyway and untested[0].id not in removed:
            found.append(max(untested, key=lambda segment: segment.loss is not None))
    return found


def next_steps(results: Results) -> list[str]:
    """What the user can do about the segments that are `untested`."""
    segments, steps = undecided(results), []
    if losses := [segment for segment in segments if segment.loss]:
        steps.append(
            f"A probe showed what would be lost with {_ids(losses)}. "
            "If you can do without that, name the segment in `cut`."
        )
    if unreached := [s for s in segments if not (s.loss or s.reached_by)]:
        steps.append(
            f"Nothing reached {_ids(unreached)}. To get evidence, use a more capable `writer` or "
            "give your own `probes`. To cut without it, use `cut` or `untested: cut`."
        )
    return steps


def sentences(*parts: str | None) -> str:
    """Those that are given, each closed with a stop if another follows."""
    *earlier, last = [part.strip() for part in parts if part and part.strip()] or [""]
    closed = (
        part if part.rstrip("\"”')").endswith((".", "!", "?", "…")) else f"{part}."
        for part in earlier
    )
    return " ".join([*closed, last])


def _ids(segments: list[SegmentResult]) -> str:
    more = len(segments) - MOST_IDS_NAMED
    named = ", ".join(segment.id for segment in segments[:MOST_IDS_NAMED])
    return f"{named} and {more:,} more" if more > 0 else named


def _percent(share: float) -> str:
    """Rounded up, so that the test never seems keener than it is."""
    return f"{math.ceil(round(share * 100, 6))}%"
