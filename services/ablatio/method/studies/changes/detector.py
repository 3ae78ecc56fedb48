"""The sequential test of one variant of a prompt against its controls."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Any, Literal, NamedTuple

from ablatio.method.scoring.traits import Trait
from ablatio.method.spec import Depth
from ablatio.method.studies import policy
from ablatio.method.studies.changes.change import WORDING, Found
from ablatio.method.studies.changes.differences import (
    Difference,
    Scope,
    TraitFilter,
    differences,
    pools,
    significance_level,
)
from ablatio.method.studies.changes.drift import Drift, measure_drift
from ablatio.method.studies.changes.features import Reader, stated_in
from ablatio.method.studies.changes.tracing import Tracer
from ablatio.method.studies.changes.trait_test import fisher
from ablatio.method.studies.policy import Look
from ablatio.method.studies.sampling import (
    NONE,
    OutOfCalls,
    Replies,
    Sampler,
    Series,
    Unsettled,
    each,
    together,
)
from ablatio.method.studies.variants import (
    HARMLESS_EDITS,
    Purpose,
    Variant,
    controls_of,
    harmless_series,
    series_of,
)

Bar = Literal["usual", "strict", "large"]
"""What counts. `usual`: a large change, or a small one beyond drift. `strict`: even a large one
must be beyond drift, unless it is of a fact. `large`: only a large one."""

_DECISIVE = ("stated", "fact")


class Outcome(NamedTuple):
    found: list[Found]
    sample: Replies
    controls: Replies
    look: Look
    """The first, which every scenario got."""
    drift: Drift = Drift()
    """Measured only if a small change called for it."""


@dataclass(frozen=True)
class Detector:
    """One model, and the prompt that variants are compared with."""

    model: str
    sampler: Sampler
    reader: Reader
    baseline: Variant
    free_controls: Replies = field(default_factory=dict)
    """Replies that are at hand and may stand for the baseline's."""
    exact: bool = False
    """Whether to repeat a prompt's very text: see `variants.series_of`."""

    def test(
        self,
        variant: Variant,
        scenarios: Sequence[str],
        looks: Sequence[Look],
        *,
        purpose: Purpose = "look",
        given: Replies = NONE,
        only: TraitFilter | None = None,
        bar: Bar = "usual",
        exact: bool = False,
    ) -> Outcome:
        """`given` are replies to the variant that are at hand. `only` limits the test to some
        traits. `exact` repeats the variant's very text, even on a deterministic model."""
        strict = bar == "strict"
        exact = exact or self.exact
        series = series_of(variant, purpose, exact)
        level, stated = significance_level(len(scenarios)), stated_in(variant.edited)
        groups: list[Sequence[str]] = [*([id] for id in scenarios), *pools(scenarios)]
        reached: dict[str, Look] = {}
        outcome = Outcome([], {}, {}, looks[0])
        # With no calls left to check a change, it stands: that keeps a line, unless it is a reach.
        short_of_calls = nullcontext() if strict else suppress(OutOfCalls)
        for look in looks:
            reached |= {id: look for group in groups for id in group}
            sample, controls = self._draw(variant, series, given, reached)
            outcome = outcome._replace(sample=sample, controls=controls)
            scopes = (Scope.of(self.reader, group, sample, controls) for group in groups)
            results = [d for scope in scopes for d in differences(scope, stated, only)]
            # A suspicion that has outlasted every look gets its chance on fresh replies.
            in_doubt = not (look.go_on or strict)
            significant = [d for d in results if d.p <= (policy.IN_DOUBT if in_doubt else level)]
            changed = [d for d in significant if _needs_no_drift(d, strict)]
            suspects = [d for d in results if _is_suspect(d, look, level, outcome.drift)]
            # A large change that is nearly proven is cheaper to follow up than the drift.
            is_near = any(d.family in _DECISIVE and d.is_clear for d in suspects)
            if significant and not changed and is_near:
                suspects += significant
            elif significant and not changed and bar != "large":
                with short_of_calls:
                    outcome = outcome._replace(drift=self._drift(variant, scenarios, given))
                changed = [d for d in significant if _exceeds(d, outcome.drift)]
            found = _found(changed, results, exact)
            borne_out = [True] * len(found)
            with short_of_calls:
                borne_out = each(partial(self._is_borne_out, variant), found)
            if any(borne_out):
                return outcome._replace(found=[one for one, _ in compress(found, borne_out)])
            # One that fresh replies contradict may still be a smaller change than it seemed.
            suspects += changed
            groups = list(dict.fromkeys(d.scope.scenarios for d in suspects))
            if not groups:
                break
        self._require_like_cut_offs(variant, outcome)
        return outcome

    def final_test(
        self, variant: Variant, scenarios: Sequence[str], depth: Depth, **options: Any
    ) -> Outcome:
        """At `quick` if the budget has no room for more; the outcome's `look` then shows it."""
        looks = policy.final_looks(depth, len(scenarios))
        given = options.get("given", {})
        quick = policy.final_looks("quick", len(scenarios))
        if looks != quick:
            # A quick look comes first, so that a plain failure costs little.
            if (first := self.test(variant, scenarios, quick[:1], **options)).found:
                return first
            try:
                with self.sampler.sparing():
                    self._draw(
                        variant,
                        series_of(variant, "look", self.exact),
                        given,
                        dict.fromkeys(scenarios, looks[0]),
                    )
            except OutOfCalls:
                looks = quick
        outcome = self.test(variant, scenarios, looks, **options)
        if looks == quick or outcome.found or outcome.drift != Drift():
            return outcome
        # What the test could have seen depends on the drift, and most of these replies are in.
        with suppress(OutOfCalls), self.sampler.sparing():
            outcome = outcome._replace(drift=self._drift(variant, scenarios, given, looks=1))
        return outcome

    def _is_borne_out(self, variant: Variant, found: tuple[Found, bool]) -> bool:
        """A study makes hundreds of tests, so all but the surest results meet fresh replies."""
        if found[1]:
            return True
        return Tracer(self.sampler, self.model, found[0], odds=policy.BORNE_OUT_ODDS).recurs(
            variant
        )

    def _draw(
        self, variant: Variant, series: Series, given: Replies, looks: Mapping[str, Look]
    ) -> list[Replies]:
        # Only a deep look could tell edits of different sizes apart. The others share one size.
        is_deep = any(look.controls > policy.SHARED_CONTROLS for look in looks.values())
        harmless = controls_of(self.baseline, variant.edited if is_deep else "", self.exact)
        replies = {id: look.replies for id, look in looks.items()}
        controls = {id: look.controls for id, look in looks.items()}
        draw, free = self.sampler.draw, self._free(variant, given)
        return together(
            lambda: draw(self.model, series, replies, given, variant.name),
            lambda: draw(self.model, harmless, controls, free, self.baseline.name),
        )

    def _free(self, variant: Variant, given: Replies) -> Replies:
        """A segment's own ablated reply is no control for it."""
        own = {variant.name, *(reply.condition for replies in given.values() for reply in replies)}
        return {
            id: [reply for reply in replies if reply.condition not in own]
            for id, replies in self.free_controls.items()
        }

    def _drift(
        self, variant: Variant, scenarios: Sequence[str], given: Replies, looks: int | None = None
    ) -> Drift:
        series = [
            harmless_series(self.baseline, edit, variant.edited, self.exact)
            for edit in range(HARMLESS_EDITS)
        ]
        ids = scenarios[: policy.FULL_DEPTH_SCENARIOS]
        for replies, go_on in policy.DRIFT_LOOKS[:looks]:
            draw = partial(self.sampler.draw, self.model, counts=dict.fromkeys(ids, replies))
            edits = each(draw, series)
            drawn = {reply for edit in edits for own in edit.values() for reply in own}
            free = {
                id: [r for r in own if r not in drawn]
                for id, own in self._free(variant, given).items()
            }
            drift = measure_drift(self.reader, edits, free)
            if drift.is_real or drift.p > go_on:
                break
        return drift

    def _require_like_cut_offs(self, variant: Variant, outcome: Outcome) -> None:
        """Replies that run into the token cap are left out, and must not hide a change."""
        ours, theirs = (
            [r for r in self.sampler.cut_off[self.model, name] if r.scenario in outcome.sample]
            for name in (variant.name, self.baseline.name)
        )
        if not ours:
            return
        sizes = [sum(map(len, side.values())) for side in (outcome.sample, outcome.controls)]
        p = fisher(len(ours), len(ours) + sizes[0], len(theirs), len(theirs) + sizes[1])
        if p <= policy.WORTH_TELLING:
            raise Unsettled(
                f"{len(ours)} replies to the edited prompt were cut off, against {len(theirs)} "
                "of the controls. Run it again with a higher max_tokens."
            )


def _needs_no_drift(difference: Difference, strict: bool) -> bool:
    return (not strict or difference.family in _DECISIVE) and difference.is_clear


def _exceeds(difference: Difference, drift: Drift) -> bool:
    if drift == Drift():
        return True
    pooled = len(difference.scope.scenarios) > 1
    if pooled and len(difference.change.scenarios) == 1 and not difference.change.is_new:
        return False  # That scenario's own test speaks for it.
    return difference.scope.distance > drift.margin(pooled, difference.change.is_new)


def _is_suspect(difference: Difference, look: Look, level: float, drift: Drift) -> bool:
    pooled = len(difference.scope.scenarios) > 1
    go_on = min(look.go_on, policy.POOLED_GO_ON) if pooled else look.go_on
    if not pooled:
        go_on = dict(look.looser).get(difference.family, go_on)
    return level < difference.p <= go_on and (_exceeds(difference, drift) or difference.is_clear)


def _found(
    changed: Sequence[Difference], results: Sequence[Difference], exact: bool
) -> list[tuple[Found, bool]]:
    """One change shows in several tests. Where the pooled one is the surest it stands for all;
    otherwise each scenario has its own."""
    surest: dict[Scope, Difference] = {}
    for difference in sorted(changed, key=lambda d: d.p):
        surest.setdefault(difference.scope, difference)
    best = list(surest.values())
    if best and len(best[0].scope.scenarios) > 1:
        del best[1:]
    found: dict[Trait, tuple[Found, bool]] = {}
    for difference in (d for d in best if d is best[0] or len(d.scope.scenarios) == 1):
        alike = [
            d.change for d in results if d.scope == difference.scope and d.p <= policy.WORTH_TELLING
        ]
        clearest = max(alike, key=lambda change: (change.shift, change.trait != WORDING))
        telling = [c for c in alike if c.shift >= policy.NEARLY_AS_CLEAR * clearest.shift]
        plainest = min(telling, key=lambda change: change.plainness)
        surest_sign = plainest if plainest.is_of_fact else clearest
        # A figure that the edited text itself states was the suspect all along.
        is_stated = plainest.is_of_fact and any(
            d.family == "stated" and d.change is plainest for d in changed
        )
        is_certain = is_stated or difference.p <= policy.CERTAIN
        found.setdefault(plainest.trait, (Found(surest_sign, plainest, exact), is_certain))
    return list(found.values())[: policy.CHANGES_AT_ONCE]
