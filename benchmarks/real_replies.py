"""Pruning and the regression check on recorded replies of real models.

    python -m benchmarks.real_replies FOLDER [--seeds 5] [--depth standard] [CASE ...]

Each case has one needed instruction among fillers, and for each scenario a pool of replies made
with it and perhaps one made without. A replay draws from the pool that fits the prompt. The noise
and the effects are real, but filler is perfectly inert. Exits 1 when a target is missed.
"""

import argparse
import gzip
import json
import random
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

from ablatio.method.evidence import Reply
from benchmarks.planted.runs import edit_of, experiment_for, run

TUNED_ON = ("deepseek32-length", "gpt4o-length", "gpt54-persona", "qwen-curious", "qwen-humorous")
TARGETS = {
    "needed is cut: full effect": (0, 0),
    "needed is cut: one scenario": (0, 0.02),
    "needed is cut: 30% of replies": (0, 0.08),
    "filler is cut": (0.9, 1),
    "check sees a 30% edit": (0.9, 1),
    "check: false alarm": (0, 0.05),
    "caught at the stated one_scenario": (0.9, 1),
    "caught at the stated all_scenarios": (0.9, 1),
}


def replay(case, share, scenarios, seed):
    """Without the instruction, `share` of the replies to these scenarios are from `absent`."""
    dice, piles = random.Random(seed), defaultdict(list)
    (needed,) = (s["text"] for s in case["segments"] if s["truth"] == "needed")
    pools = {scenario["input"]: scenario for scenario in case["scenarios"]}

    def answer(call):
        user = call.request.messages[-1].text
        lacks = needed not in call.request.system.text and user in scenarios
        pool = "absent" if lacks and dice.random() < share else "present"
        if not piles[user, pool]:
            piles[user, pool] = dice.sample(pools[user][pool], len(pools[user][pool]))
        return Reply(call.scenario, call.repeat, piles[user, pool].pop())

    return answer


def observe(path, seed, depth="standard"):
    """Pairs of a measure and its value."""
    case = json.loads(gzip.decompress(path.read_bytes()))
    inputs = [scenario["input"] for scenario in case["scenarios"]]
    affected = [s["input"] for s in case["scenarios"] if s.get("absent")]
    one = [affected[seed % len(affected)]]
    shape = {"segments": case["segments"], "scenarios": inputs}
    texts = {segment["id"]: segment["text"] for segment in case["segments"]}
    (needed,) = (s["id"] for s in case["segments"] if s["truth"] == "needed")
    fillers = [id for id in texts if id != needed]
    found = []

    def prune(name, share, scenarios):
        done = run(
            experiment_for(shape, depth=depth), replay(case, share, scenarios, f"{seed}{name}")
        )
        pruned = done.results.pruned
        return done, pruned, needed in pruned.removed

    def check(id, share, scenarios, name):
        new = [text for other, text in texts.items() if other != id]
        experiment = edit_of(shape, new, list(texts.values()), depth=depth)
        done = run(experiment, replay(case, share, scenarios, f"{seed}{name}"))
        return done, done.results.check

    stated = None
    effects = {
        "full effect": (1, affected),
        "one scenario": (1, one),
        "30% of replies": (0.3, affected),
    }
    for name, effect in effects.items():
        done, pruned, is_cut = prune(name, *effect)
        stated = stated or pruned.sensitivity
        found += [(f"needed is cut: {name}", is_cut)]
        found += [("filler is cut", id in pruned.removed) for id in fillers]
        found += [(f"calls ÷ (N×M+M): {name}", done.calls / len(done.rounds[0]))]
        found += [(f"rounds: {name}", len(done.rounds))]
    found += [("check sees a 30% edit", bool(check(needed, 0.3, affected, "edit")[1].changes))]
    for filler in fillers[2 * seed % 10 :][:2]:
        done, result = check(filler, 1, affected, filler)
        found += [("check: false alarm", bool(result.changes) or not result.conclusive)]
        found += [("check: calls a scenario", done.calls / len(inputs))]
    if stated:
        found += [("stated one_scenario", stated.one_scenario)]
        found += [
            ("caught at the stated one_scenario", not prune("1", stated.one_scenario, one)[2])
        ]
        if len(affected) > len(inputs) / 2:
            # Where a scenario has no pool without the instruction, the others make up for it.
            share = stated.all_scenarios * len(inputs) / len(affected)
            found += [("stated all_scenarios", stated.all_scenarios)]
            found += [("caught at the stated all_scenarios", not prune("*", share, affected)[2])]
    return found


def calls_by_size(path, sizes=(12, 24, 48)):
    """With more fillers, at the full effect."""
    case = json.loads(gzip.decompress(path.read_bytes()))
    inputs = [scenario["input"] for scenario in case["scenarios"]]
    affected = [s["input"] for s in case["scenarios"] if s.get("absent")]
    for size in sizes:
        more = [{"id": f"F{n}", "text": f"Shelf {n} holds old files."} for n in range(12, size)]
        shape = {"segments": case["segments"] + more, "scenarios": inputs}
        done = run(experiment_for(shape), replay(case, 1, affected, size))
        yield f"calls ÷ (N×M+M) at {size} segments", done.calls / len(done.rounds[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="CASE")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--depth", default="standard")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--by-case", action="store_true")
    options = parser.parse_intermixed_args()
    paths = {p.name.removesuffix(".json.gz"): p for p in sorted(options.folder.glob("*.json.gz"))}
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    values = defaultdict(lambda: defaultdict(list))
    with ProcessPoolExecutor(options.jobs) as pool:
        jobs = [
            (name, pool.submit(observe, paths[name], seed, options.depth))
            for name in options.names or paths
            for seed in seeds
        ]
        if not options.names:
            jobs += [(name, pool.submit(_listed, paths[name])) for name in paths]
        for name, job in jobs:
            column = name if options.by_case else "tuned on" if name in TUNED_ON else "held out"
            for measure, value in job.result():
                values[measure][column].append(value)
                values[measure]["all"].append(value)
    columns = sorted({column for row in values.values() for column in row})
    print(f"{'':38}{''.join(f'{column[:17]:>19}' for column in columns)}")
    missed = False
    for measure, row in values.items():
        low, high = TARGETS.get(measure, (0, float("inf")))
        is_met = low <= mean(row["all"]) <= high
        missed |= not is_met
        cells = "".join(f"{_figure(row[column]):>19}" for column in columns)
        print(f"{measure:38}{cells}{'' if is_met else '  MISSED'}")
    return missed


def _listed(path):
    return list(calls_by_size(path))


def _figure(values):
    if values and isinstance(values[0], bool):
        return f"{mean(values):.1%} {sum(values)}/{len(values)}"
    return f"{mean(values):.2f}" if values else ""


if __name__ == "__main__":
    sys.exit(main())
