"""The designs: which conditions an experiment has, and the order of their calls."""

import itertools
import random
from collections.abc import Iterator

from ablatio.method.evidence import FULL, Call, Condition, without_name
from ablatio.method.experiment import Experiment


def conditions(experiment: Experiment) -> list[Condition]:
    ids = [factor.id for factor in experiment.factors]
    if experiment.spec.design == "leave_one_out":
        return [Condition(FULL), *(Condition(without_name(id), (id,)) for id in ids)]
    subsets = (itertools.combinations(ids, size) for size in range(len(ids) + 1))
    return [
        Condition(_subset_name(present, ids), tuple(id for id in ids if id not in present))
        for present in itertools.chain.from_iterable(subsets)
    ]


def count_calls(experiment: Experiment) -> int:
    spec, factors = experiment.spec, len(experiment.factors)
    condition_count: int = factors + 1 if spec.design == "leave_one_out" else 2**factors
    return condition_count * len(spec.models) * len(spec.scenarios) * spec.repeats


def calls(experiment: Experiment) -> Iterator[Call]:
    spec, variants = experiment.spec, conditions(experiment)
    draws = [(s.id, repeat) for repeat in range(1, spec.repeats + 1) for s in spec.scenarios]
    if spec.design == "leave_one_out":
        # One condition at a time, so that a provider's prompt cache stays warm.
        for condition, (scenario, repeat), model in itertools.product(variants, draws, spec.models):
            yield Call(model, condition, scenario, repeat)
        return
    # Every condition in each block, shuffled, so that drift over time can't pose as an effect.
    shuffler = random.Random(0)
    for scenario, repeat in draws:
        for condition in shuffler.sample(variants, len(variants)):
            for model in spec.models:
                yield Call(model, condition, scenario, repeat)


def _subset_name(present: tuple[str, ...], ids: list[str]) -> str:
    if not present:
        return "baseline"
    if len(present) == len(ids):
        return FULL
    return f"{present[0]}_only" if len(present) == 1 else "+".join(present)
