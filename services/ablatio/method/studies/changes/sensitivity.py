"""How small a change a test that found none would have caught.

A change in a share s of the replies has s² times the distance that it has in all of them, and the
noise in the measured distance falls with the number of replies. So the share that is caught nine
times in ten goes with one over the root of that number. A changed figure, tool call or length is
caught at a lower share than the slight change of tone that this is worked out for.
"""

import math
from collections.abc import Iterable

from ablatio.method.results import Sensitivity
from ablatio.method.studies import policy
from ablatio.method.studies.changes.detector import Outcome


def sensitivity_of(outcome: Outcome) -> Sensitivity:
    replies, controls = outcome.look.replies, outcome.look.controls
    effective = replies * controls / (replies + controls)
    scenarios = min(len(outcome.sample), policy.MOST_POOLED)

    def share(power: float, pooled: bool) -> float:
        margin = outcome.drift.margin(pooled) if outcome.drift else 0.0
        by_noise = math.sqrt(power / effective)
        by_drift = math.sqrt(max(margin, 0) / policy.REFERENCE_DISTANCE)
        # A change in every reply is clear, and needs neither many replies nor a margin.
        return min(math.ceil(20 * max(by_noise, by_drift)) / 20, 1.0)

    one = share(policy.POWER_ONE_SCENARIO, pooled=False)
    every = share(policy.POWER_ALL_SCENARIOS / scenarios, pooled=True)
    return Sensitivity(one_scenario=one, all_scenarios=min(one, every))


def worst_of(sensitivities: Iterable[Sensitivity | None]) -> Sensitivity | None:
    if not (known := list(filter(None, sensitivities))):
        return None
    return Sensitivity(
        one_scenario=max(each.one_scenario or 1.0 for each in known),
        all_scenarios=max(each.all_scenarios or 1.0 for each in known),
    )
