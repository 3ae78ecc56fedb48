"""Sets up the detector for a prompt, and makes sure that its replies can show anything."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import median

from ablatio.method.studies import policy
from ablatio.method.studies.changes.detector import Detector
from ablatio.method.studies.changes.features import Reader
from ablatio.method.studies.changes.wording_test import distance
from ablatio.method.studies.sampling import OutOfCalls, Replies, Unsettled, together
from ablatio.method.studies.variants import harmless_series, series_of


def with_controls(detector: Detector, fewest: int) -> Detector:
    """Adds replies to the baseline itself to the free controls, and measures its repeats."""
    free = detector.free_controls
    series = series_of(detector.baseline, "control", exact=False)
    counts = {id: len(replies) + fewest for id, replies in free.items()}
    draw = partial(detector.sampler.draw, detector.model)

    def draw_repeats() -> Replies:
        pairs = harmless_series(detector.baseline, 1, "", exact=True)
        with suppress(OutOfCalls):  # Comments are sound for any model.
            return draw(pairs, dict.fromkeys(free, 2))
        return {}

    controls, repeats = together(
        lambda: draw(series, counts, free, detector.baseline.name), draw_repeats
    )
    require_answers(controls)
    exact = _repeats_vary(detector.reader, repeats, controls)
    free = {id: [*controls[id], *repeats.get(id, ())[: 2 if exact else 1]] for id in free}
    return replace(detector, free_controls=free, exact=exact)


def require_answers(controls: Replies) -> None:
    """Blanks and refusals look the same whatever the prompt says."""
    for id, replies in controls.items():
        if 2 * sum(reply.blank for reply in replies) > len(replies):
            raise Unsettled(
                f"The replies to {id} are blank, so no change could be seen there. Find out why "
                "the model doesn't answer, or drop that scenario."
            )
    if all(2 * sum(r.refused for r in replies) > len(replies) for replies in controls.values()):
        raise Unsettled(
            "The provider refuses or filters every scenario, so no change could be seen. "
            "Add scenarios that it answers."
        )


def _repeats_vary(reader: Reader, repeats: Replies, controls: Replies) -> bool:
    """Whether this model gives a fresh reply to a request that it has had before."""
    within = between = 0.0
    for id, pair in repeats.items():
        within += distance(*map(reader, pair))
        between += median(distance(reader(r), reader(c)) for r in pair for c in controls[id])
    return within >= policy.INDEPENDENT_REPEATS * between > 0
