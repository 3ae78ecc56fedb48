"""Checks on the instrument: signs that the figures show a fault of the set-up, not the prompt."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ablatio.method.evidence import Reply
from ablatio.method.results import Caution, Cell
from ablatio.method.rules import Rule
from ablatio.method.scoring.deltas import Scored

_NAMES_SHOWN = 5


class _Tally(NamedTuple):
    calls: int
    failed: int
    cut_off: int

    @property
    def missing(self) -> int:
        return self.failed + self.cut_off


class Diagnostics:
    """Is shown each condition once, and keeps only counts."""

    def __init__(self, rules: Sequence[Rule], timeouts: Counter[str]) -> None:
        self.timeouts = timeouts
        """The searches that were stopped, by pattern."""
        self._names = rule_names(rules)
        self._tallies: dict[str, dict[str, _Tally]] = defaultdict(dict)
        self._versions: dict[str, set[str]] = defaultdict(set)
        self._scored = 0
        self._readings: dict[str, set[bool]] = {name: set() for name in self._names}
        self._full_readings: dict[tuple[str, str], set[bool]] = defaultdict(set)
        self._claims: set[str] = set()
        self._empty_cells: list[Caution] = []

    def note_calls(self, model: str, condition: str, replies: Sequence[Reply]) -> None:
        kinds = Counter(reply.missing for reply in replies)
        if replies:
            tally = _Tally(len(replies), kinds["failed"], kinds["cut_off"])
            self._tallies[model][condition] = tally
        self._versions[model].update(filter(None, (reply.model_version for reply in replies)))

    def note_readings(self, model: str, scored: Scored, *, full: bool) -> None:
        self._scored += sum(map(len, scored.replies.values()))
        distinct = set().union(*scored.readings.values())
        for position, name in enumerate(self._names):
            seen = {passed for readings in distinct if (passed := readings[position]) is not None}
            self._readings[name] |= seen
            if full:
                self._full_readings[model, name] |= seen

    def note_factorial(self, model: str, cells: Iterable[Cell], claims: set[str]) -> None:
        self._claims |= claims
        if empty := [cell.condition for cell in cells if not cell.outputs]:
            message = (
                f"On {model}, no output could be scored in {_listed(empty)}. An effect needs "
                "every condition, so this model has none."
            )
            self._empty_cells.append(Caution(code="empty_cell", message=message))

    def missing(self, model: str) -> int:
        return sum(tally.missing for tally in self._tallies[model].values())

    def warnings(self) -> list[Caution]:
        found: list[Caution] = []
        for model, tallies in self._tallies.items():
            found += _missing_calls(model, tallies)
            found += _uneven_missingness(model, tallies)
            if len(self._versions[model]) > 1:
                message = (
                    f"{model} answered as {_listed(sorted(self._versions[model]))}, so a "
                    "difference may come from the model and not the prompt. Name a fixed "
                    "version, or run again with `cache: false`."
                )
                found.append(Caution(code="model_changed", message=message))
        for (model, name), seen in self._full_readings.items():
            if seen == {False}:
                message = (
                    f"On {model}, the full prompt already fails the rule `{name}` in every "
                    "scenario, so no removal can be seen to break it."
                )
                found.append(Caution(code="rule_fails_on_full", message=message))
        for pattern, count in self.timeouts.items():
            message = (
                f"The pattern `{pattern}` ran out of time in {count:,} of its searches, so its "
                "rule was left out for those outputs. Simplify it and rescore."
            )
            found.append(Caution(code="rule_timed_out", message=message))
        flat = [Caution(code="flat_measure", message=message) for message in self._flat_measures()]
        return found + self._empty_cells + flat

    def _flat_measures(self) -> Iterator[str]:
        if self._scored < 2:
            return
        for name, seen in self._readings.items():
            if not seen:
                yield f"The rule `{name}` applied to no output, so it measured nothing."
            elif len(seen) == 1:
                yield (
                    f"The rule `{name}` {'passes' if True in seen else 'fails'} in every output. "
                    "Either no segment affects it, or it can't detect what it is meant to."
                )
        if len(self._claims) == 1:
            yield (
                f"The measure `identity_claim` reads `{min(self._claims)}` in every output. Either "
                "no factor affects it, or the replies name themselves in a way that it misses."
            )


def rule_names(rules: Sequence[Rule]) -> list[str]:
    """A readable name for each rule that no other rule has."""
    names: dict[str, None] = {}
    for rule in rules:
        name = label = rule.label + (f" in {_listed(rule.scenarios)}" if rule.scenarios else "")
        copy = 1
        while name in names:
            copy += 1
            name = f"{label} ({copy})"
        names[name] = None
    return list(names)


def _missing_calls(model: str, tallies: Mapping[str, _Tally]) -> Iterator[Caution]:
    total = _Tally(*map(sum, zip(*tallies.values(), strict=True))) if tallies else _Tally(0, 0, 0)
    causes = []
    if total.failed:
        causes.append(f"{total.failed:,} failed (`resume` tries again)")
    if total.cut_off:
        causes.append(f"{total.cut_off:,} ran into the token cap (raise `max_tokens`)")
    if causes:
        message = (
            f"On {model}, {total.missing:,} of {total.calls:,} calls could not be scored: "
            f"{' and '.join(causes)}."
        )
        yield Caution(code="missing_calls", message=message)


def _uneven_missingness(model: str, tallies: Mapping[str, _Tally]) -> Iterator[Caution]:
    calls = sum(tally.calls for tally in tallies.values())
    missing = sum(tally.missing for tally in tallies.values())
    if not 0 < missing < calls or len(tallies) < 2:
        return
    # A condition may stand out by its losses, or by being the one that was spared.
    chance = 0.05 / len(tallies)
    if any(
        _stands_out(tally.missing, tally.calls, missing, calls, chance)
        or _stands_out(tally.calls - tally.missing, tally.calls, calls - missing, calls, chance)
        for tally in set(tallies.values())
    ):
        worst = sorted(tallies.items(), key=lambda item: -item[1].missing / item[1].calls)
        named = [
            f"{name} ({tally.missing:,} of {tally.calls:,})"
            for name, tally in worst
            if tally.missing * calls > missing * tally.calls
        ]
        message = (
            f"On {model}, the missing calls cluster in {_listed(named)}. That may be an effect of "
            "the prompt, and the outputs that remain there may not be typical."
        )
        yield Caution(code="uneven_missingness", message=message)


def _stands_out(hits: int, size: int, all_hits: int, calls: int, chance: float) -> bool:
    """Whether a condition of `size` calls has more of the hits than chance would give it."""
    gap = hits / size - (all_hits - hits) / (calls - size)
    if gap <= 0:
        return False
    # A small run can't reach significance, yet a gap this wide is worth a look.
    if gap >= 0.5 and hits >= 2:
        return True
    ways = _log_choose(calls, size)
    fisher = sum(
        math.exp(_log_choose(all_hits, k) + _log_choose(calls - all_hits, size - k) - ways)
        for k in range(hits, min(size, all_hits) + 1)
    )
    return fisher < chance


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _listed(names: Sequence[str]) -> str:
    shown = list(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        shown.append(f"{len(names) - _NAMES_SHOWN:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
