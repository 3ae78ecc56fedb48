"""Decides whose calls go next when several runs want one model."""

import itertools
from collections import Counter

from ablatio.store.dispatch import Run

SMALL_RUN_CALLS = 500


class FairShares:
    """Every second slot goes to the smallest of the small runs, so that it finishes quickly. The
    others go round the users, and round each user's runs, so that nobody starves."""

    def __init__(self) -> None:
        self._slots = itertools.count(1)
        self._user_served: dict[int, int] = {}
        self._run_served: dict[int, int] = {}

    def share_out(self, runs: list[Run], wanted: dict[int, int], slots: int) -> Counter[int]:
        """How many slots each run gets, by its id; never more than it has `wanted`."""
        given: Counter[int] = Counter()
        for _ in range(slots):
            runs = [run for run in runs if given[run.id] < wanted[run.id]]
            if not runs:
                break
            given[self._next(runs).id] += 1
        return given

    def _next(self, runs: list[Run]) -> Run:
        slot = next(self._slots)
        smallest = min(runs, key=lambda run: run.left)
        if slot % 2 and smallest.left <= SMALL_RUN_CALLS:
            return smallest
        run = min(runs, key=self._last_served)
        self._user_served[run.key_id] = self._run_served[run.id] = slot
        return run

    def _last_served(self, run: Run) -> tuple[int, int]:
        return self._user_served.get(run.key_id, 0), self._run_served.get(run.id, 0)
