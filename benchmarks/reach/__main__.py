import argparse
import sys
from collections import defaultdict
from multiprocessing import Pool

from benchmarks import reach
from benchmarks.planted.model import NOISES
from benchmarks.reach.prompts import load_prompts
from benchmarks.reach.runs import KEPT, outcomes
from benchmarks.reach.writers import WRITERS


def main() -> int:
    parser = argparse.ArgumentParser(description=reach.__doc__)
    parser.add_argument("writers", nargs="*", metavar="WRITER", help=", ".join(WRITERS))
    parser.add_argument(
        "--every-noise", action="store_true", help="run each prompt with all three, not one in turn"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.writers) - WRITERS.keys():
        parser.error(f"there is no writer {min(unknown)!r}. Choose from {', '.join(WRITERS)}.")
    prompts, misses = load_prompts(), []
    statements = sum(len(prompt.statements) for prompt in prompts)
    print(f"Simulated model and writers; {statements} statements in {len(prompts)} prompts")
    trials = [
        (prompt, writer, noise, options.seed)
        for writer in options.writers or WRITERS
        for number, prompt in enumerate(prompts)
        for noise in (NOISES if options.every_noise else [_noise_in_turn(number, options.seed)])
    ]
    counts = defaultdict(list)
    with Pool() as pool:
        for (_, writer, *_), found in zip(trials, pool.starmap(outcomes, trials, 1), strict=True):
            for target, met, where in found:
                counts[writer, target].append(met)
                misses += [] if met else [f"{writer}, {target}? {where}"]
    missed = False
    for (writer, target), met in counts.items():
        # A false alarm keeps a line that could go. Nothing excuses a needed line that is cut.
        is_met = sum(met) >= (1 if target == KEPT else 0.9) * len(met)
        missed |= not is_met
        print(f"{writer:14} {target:36} {sum(met)} of {len(met)}{'' if is_met else '  MISSED'}")
    for miss in misses:
        print(miss)
    return missed


def _noise_in_turn(number: int, seed: int) -> str:
    """With three prompts in each of three languages, each language meets every noise."""
    return NOISES[(number + number // len(NOISES) + seed) % len(NOISES)]


if __name__ == "__main__":
    sys.exit(main())
