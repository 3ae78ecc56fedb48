import argparse
import sys
from collections import defaultdict

from benchmarks import reach
from benchmarks.planted.model import NOISES
from benchmarks.reach.prompts import load_prompts
from benchmarks.reach.runs import outcomes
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
    for writer in options.writers or WRITERS:
        by_target = defaultdict(list)
        for number, prompt in enumerate(prompts):
            # Each language and each layout meets every noise.
            in_turn = NOISES[(number + number // len(NOISES) + options.seed) % len(NOISES)]
            for noise in NOISES if options.every_noise else [in_turn]:
                for target, met, where in outcomes(prompt, writer, noise, options.seed):
                    by_target[target].append(met)
                    misses += [] if met else [f"{writer}, {target}? {where}"]
        for target, met in by_target.items():
            figure = f"{sum(met)} of {len(met)}" + ("" if all(met) else "  MISSED")
            print(f"{writer:14} {target:36} {figure}", flush=True)
    for miss in misses:
        print(miss)
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
