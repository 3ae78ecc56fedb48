"""The confirmation of one model: each segment alone, then the idle ones together."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ablatio.method.evidence import Evidence
from ablatio.method.experiment import Experiment
from ablatio.method.results import Support
from ablatio.method.scoring.traits import text_facts
from ablatio.method.studies.allowance import PROBE_DRAWS, verification_draws
from ablatio.method.studies.confirmation import findings
from ablatio.method.studies.confirmation.causes import Cause, trace
from ablatio.method.studies.confirmation.coverage import Coverage
from ablatio.method.studies.confirmation.draws import Draw, Purpose, Sampler, Unsettled, each
from ablatio.method.studies.confirmation.findings import Finding
from ablatio.method.studies.confirmation.screening import learn, screen, without
from ablatio.method.studies.confirmation.symptoms import Symptom, find_symptoms
from ablatio.method.studies.confirmation.trials import Proof

_PROBES = 2
_SUPPORTING_SCENARIOS = 8


class Inquiry:
    """Building one screens the segments. It raises Unsettled when there are no controls."""

    def __init__(self, experiment: Experiment, evidence: Evidence, sampler: Sampler, model: str):
        self._experiment = experiment
        self._bench = bench = learn(experiment, evidence, sampler, model)
        self._texts = {segment.id: segment.text_for(model) for segment in experiment.factors}
        screened = each(lambda s: screen(experiment, evidence, bench, s), experiment.factors)
        self.findings: dict[str, Finding] = dict(zip(self._texts, screened, strict=True))
        self.groups: list[list[str]] = []
        """At least one member of each must stay."""
        self.put_back: list[str] = []
        self.given_up: str | None = None
        """Why no cut could be verified."""
        self._passed: set[frozenset[str]] = set()
        self._unremarkable: list[Draw] = []
        """The probe's replies where it proved nothing. With more, a rare change may stand out."""
        self._idle = self._advised("removable")
        self._mark_untested()

    def cuttable(self) -> list[str]:
        return self._advised("removable", "harmful", "redundant")

    def probe(self, reserve: int) -> None:
        """A quick look without all the idle segments. The untested ones go too, since a twin
        looks untested when no scenario shares its words."""
        if not self._advised("removable", "untested") or self._idle == self.cuttable():
            return
        idle = self._idle
        for _ in range(_PROBES):
            changed = self._probe(idle, reserve)
            left = [id for id in idle if id not in self.put_back]
            # A change in many scenarios can hide another, which verification would not meet if
            # an untested segment is behind it.
            if len(changed) < 2 or left == idle or not self._advised("untested"):
                return
            idle = left

    def _probe(self, idle: Sequence[str], reserve: int) -> set[str]:
        """The scenarios in which something changed."""
        bench, variant = self._bench, without(idle)
        bench.sampler.reserve = reserve
        try:
            draws = bench.look(variant, PROBE_DRAWS)
        except Unsettled:
            return set()
        finally:
            bench.sampler.reserve = 0
        proofs = bench.test_each(find_symptoms(bench.norms, draws), variant)
        self._explain(proofs, idle)
        changed = {scenario for proof in proofs for scenario in proof.symptom.scenarios}
        self._unremarkable = [draw for draw in draws if draw.reply.scenario not in changed]
        return changed

    def verify(self, cut: Sequence[str]) -> bool:
        """Whether the prompt holds up without these segments. If not, the findings now say why."""
        if not cut or frozenset(cut) in self._passed:
            return True
        bench, variant = self._bench, without(cut)
        depth = verification_draws(self._experiment)
        series: list[tuple[int, Purpose]] = [(1, "exact"), (depth - 1, "look")]
        exact, edited = each(lambda one: bench.look(variant, *one), series)
        symptoms = find_symptoms(bench.norms, exact + edited)
        if self._unremarkable:
            symptoms += find_symptoms(bench.norms, exact + edited + self._unremarkable)
        symptoms = self._unexpected(sorted(symptoms, key=lambda s: s.chance), cut)
        flaws = self._unexpected(
            list(filter(self._is_grave, find_symptoms(bench.norms, exact))), cut
        )
        proofs, exact_proofs = each(
            lambda is_exact: bench.test_each(
                flaws if is_exact else symptoms, variant, exact=is_exact
            ),
            [False, True],
        )
        if self._explain(proofs + exact_proofs, cut):
            self._unremarkable = []
            return False
        self._passed.add(frozenset(cut))
        self._cite(cut, exact + edited)
        return True

    def give_up(self, reason: object) -> None:
        """Nothing is advised to go on the strength of having been idle by itself."""
        self.given_up = str(reason)
        for id in self._advised("removable"):
            self.findings[id] = findings.inconclusive(reason)

    def _explain(self, proofs: Sequence[Proof], cut: Sequence[str]) -> bool:
        """Finds the segments at fault. False if the harmful ones account for every proof."""
        harmful = [id for id in cut if self.findings[id].advice == "harmful"]
        suspects = [id for id in cut if id not in harmful]
        found = False
        for proof in proofs:
            if not suspects or (harmful and self._bench.recurs(proof, without(harmful))):
                continue
            if found and not self._bench.recurs(proof, without([*suspects, *harmful])):
                continue
            cause = trace(self._bench, proof, suspects, lambda ids: without([*ids, *harmful]))
            if not cause:
                continue
            self._record(cause, suspects)
            restored = min(cause.edits, key=lambda id: len(self._texts[id]))
            suspects.remove(restored)
            self.put_back.append(restored)
            found = True
        return found

    def _record(self, cause: Cause, suspects: Sequence[str]) -> None:
        group = cause.edits
        if len(group) == 1 and cause.suffices and not self.findings[group[0]].redundant_with:
            self.findings[group[0]] = findings.keep(cause.proof)
            return
        self.groups.append(group)
        for id in group:
            partners = group if cause.suffices and len(group) > 1 else suspects
            others = dict.fromkeys([*self.findings[id].redundant_with, *partners])
            self.findings[id] = findings.redundant(cause.proof, [o for o in others if o != id])

    def _unexpected(self, symptoms: list[Symptom], cut: Collection[str]) -> list[Symptom]:
        """Less what the harmful segments are removed for."""
        norms = self._bench.norms
        for id in self._advised("harmful"):
            if id in cut:
                draws = self._bench.look(without([id]), PROBE_DRAWS)
                symptoms = [s for s in symptoms if s.tally(norms, draws).rate < 0.7 * s.seen.rate]
        return symptoms

    def _is_grave(self, symptom: Symptom) -> bool:
        """Bad enough to count even if only the exact prompt shows it, and no inert edit of it."""
        if len(symptom.scenarios) > 1 or symptom.usual.hits > symptom.usual.draws / 10:
            return False
        if symptom.gained:
            return symptom.kind == "broken"
        stated = any(symptom.trait in text_facts(text) for text in self._texts.values())
        return symptom.kind == "tool" or (stated and symptom.kind in ("number", "address", "tag"))

    def _mark_untested(self) -> None:
        experiment = self._experiment
        coverage = Coverage(
            ("\n".join(m.content for m in experiment.messages(id)) for id in experiment.scenarios),
            (reply.text for norm in self._bench.norms.values() for _, reply in norm.controls),
        )
        measured = [rule.source.text for rule in experiment.rules if rule.source]
        for id in self._idle:
            if sentence := coverage.untested(self._texts[id], measured):
                self.findings[id] = findings.untested(sentence)

    def _cite(self, cut: Sequence[str], draws: Sequence[Draw]) -> None:
        support = [
            Support(
                scenario=scenario,
                conditions=[name for name, reply in draws if reply.scenario == scenario],
                controls=[name for name, _ in norm.controls],
            )
            for scenario, norm in list(self._bench.norms.items())[:_SUPPORTING_SCENARIOS]
        ]
        for id in self._advised("removable"):
            if id in cut:
                self.findings[id] = replace(self.findings[id], support=support)

    def _advised(self, *advice: str) -> list[str]:
        return [id for id, finding in self.findings.items() if finding.advice in advice]
