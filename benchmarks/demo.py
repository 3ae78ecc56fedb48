"""The time and memory of `ablatio demo` on the real local model, and whether its advice holds."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from ablatio.embedded.models import chat

CUT, LOST = ["english"], ["history"]
MOST_MEGABYTES = 2500


def measured(*options):
    """The results, the seconds, and the most memory of all the processes that the demo starts."""
    before, peak = set(psutil.pids()), 0
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as results:
        own = {name: value for name, value in os.environ.items() if "ABLATIO_" not in name}
        started = time.monotonic()
        demo = subprocess.Popen(
            [sys.executable, "-m", "ablatio", "demo", "--json", *options],
            cwd=folder,
            env=own | {"ABLATIO_HOME": f"{folder}/home"},
            stdout=results,
            stderr=subprocess.DEVNULL,
        )
        while demo.poll() is None:
            peak = max(peak, sum(map(megabytes, set(psutil.pids()) - before)))
            with suppress(subprocess.TimeoutExpired):
                demo.wait(2)
        seconds = time.monotonic() - started
        results.seek(0)
        return json.load(results), seconds, peak


def megabytes(pid):
    """With shared pages divided among those that share them, so that processes add up."""
    with suppress(psutil.Error):
        return psutil.Process(pid).memory_full_info().pss / 2**20
    return 0


def main():
    chat.ensure_model()
    met = True
    for name, options, most_seconds in [("verdicts only", ["--quick"], 40), ("pruning", [], 120)]:
        results, seconds, peak = measured(*options)
        print(f"{name:15}{seconds:4.0f} s (at most {most_seconds}), {peak:,.0f} MB")
        met &= seconds <= most_seconds and peak <= MOST_MEGABYTES
    cut = results["pruned"]["removed"]
    lost = [segment["id"] for segment in results["models"][0]["segments"] if segment["loss"]]
    print(f"cut: {', '.join(cut)}; with a loss: {', '.join(lost)}")
    if not met or (cut, lost) != (CUT, LOST) or not results["pruned"]["verified"]:
        sys.exit("The demo was too slow or too large, or its advice has changed.")


if __name__ == "__main__":
    main()
