"""How many calls an analysis makes: at first, in all, and at most."""

from ablatio.method.evidence import FULL, Condition
from ablatio.method.experiment import Experiment
from ablatio.method.studies.study import Allowance

CONTROLS = 6
"""Replies to the full prompt under inert edits, for each scenario of a confirmation."""
PROBE_DRAWS = 3
"""Replies for each scenario with everything removed that showed no effect alone."""
OLD_DRAWS = 12
NEW_DRAWS = 6
"""Replies for each scenario to the two prompts of a regression check."""

ROOM_FOR_AN_EDIT = " " * 200


def allowance(experiment: Experiment) -> Allowance:
    return Allowance.of(*_first_and_later(experiment), experiment.spec.max_calls)


def shortfall(experiment: Experiment) -> int:
    """About how many more calls would settle an analysis that has run out of them."""
    first, later = _first_and_later(experiment)
    return later // 2 + max(first + later - allowance(experiment).most, 0)


def verification_draws(experiment: Experiment) -> int:
    """Replies for each scenario to a pruned prompt. The more there is to cut, the more we look."""
    return min(max(len(experiment.factors) // 3, 4), 10)


def edited_models(experiment: Experiment) -> list[str]:
    """The models whose prompt differs from `spec.against`."""
    return [
        model
        for model in experiment.spec.models
        if experiment.system_prompt(model, Condition(FULL)) != experiment.spec.against
    ]


def _first_and_later(experiment: Experiment) -> tuple[int, int]:
    spec, scenarios = experiment.spec, len(experiment.spec.scenarios)
    if spec.against is not None:
        models = len(edited_models(experiment))
        first = models * scenarios * (OLD_DRAWS + NEW_DRAWS)
        return max(first, 1), models * (6 * scenarios + 2 * len(experiment.segments) + 20)
    per_scenario = CONTROLS + PROBE_DRAWS + verification_draws(experiment) + 1
    later = per_scenario * scenarios + 6 * len(experiment.factors)
    first = (len(experiment.factors) + 1) * len(spec.models) * scenarios * spec.repeats
    return first, later * len(spec.models)
