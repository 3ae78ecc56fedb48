"""How often a factorial's 95% intervals hold the truth, in a seeded simulation.

Scenarios differ in their length and in how they respond to each factor, and repeats add noise of
their own. The replies are real texts, and go through the whole reducer.
"""

import argparse
import random
from collections import Counter

from ablatio.method.evidence import EvidenceInMemory, Reply
from ablatio.method.experiment import Experiment
from ablatio.method.results import Results
from ablatio.method.spec import Spec
from ablatio.method.studies import study_of
from ablatio.method.studies.study import Budget

# With a, with b, with both. A main effect averages over the other factor.
PLANTED = (6.0, -4.0, 8.0)
TRUTH = {"a": 10.0, "b": 0.0, "a:b": 8.0}
SETTINGS = [(2, 3, 0.0), (5, 1, 0.0), (5, 3, 0.0), (8, 3, 0.0), (5, 3, 0.4), (8, 1, 0.2)]


def simulate(experiment: Experiment, lost: float, dice: random.Random) -> EvidenceInMemory:
    traits = {
        id: (dice.gauss(60, 8), [dice.gauss(mean, 3) for mean in PLANTED])
        for id in experiment.scenarios
    }
    evidence = EvidenceInMemory()
    for call in study_of(experiment).first_calls():
        base, (with_a, with_b, with_both) = traits[call.scenario]
        a, b = (id not in call.condition.without for id in "ab")
        words = round(dice.gauss(base + a * with_a + b * with_b + a * b * with_both, 3))
        # Calls are lost in one corner only, which would tilt a pooled mean.
        missing = a and b and dice.random() < lost
        output = Reply(call.scenario, call.repeat, "w " * words, (), "failed" if missing else None)
        evidence.add(call, output)
    return evidence


def coverage(scenarios: int, repeats: int, lost: float, runs: int) -> dict[str, float]:
    """By term, the share of its intervals that hold the truth."""
    spec = Spec.model_validate(
        {
            "segments": [{"id": id, "text": id} for id in "ab"],
            "scenarios": ["Go on."] * scenarios,
            "models": ["simulated/model"],
            "design": "factorial",
            "repeats": repeats,
        }
    )
    experiment = Experiment(spec=spec, segments=spec.segments or [], rules=[])
    dice = random.Random(0)
    intervals: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    for _ in range(runs):
        results = study_of(experiment).step(simulate(experiment, lost, dice), Budget(0))
        assert isinstance(results, Results)
        for effect in results.models[0].effects:
            if effect.measure == "words" and effect.low is not None and effect.high is not None:
                intervals[effect.term] += 1
                hits[effect.term] += effect.low <= TRUTH[effect.term] <= effect.high
    return {term: hits[term] / intervals[term] for term in TRUTH}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="simulated experiments in each row")
    runs = parser.parse_args().runs
    print(f"| Scenarios | Repeats | Lost in `full` | {' | '.join(TRUTH)} |\n{'|---' * 6}|")
    for scenarios, repeats, lost in SETTINGS:
        shares = " | ".join(f"{s:.1%}" for s in coverage(scenarios, repeats, lost, runs).values())
        print(f"| {scenarios} | {repeats} | {lost:.0%} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
