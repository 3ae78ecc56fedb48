"""From the outputs so far to the next round of calls, or to the results."""

from ablatio.method.evidence import FULL, Call, Condition, Embed, Evidence
from ablatio.method.experiment import Experiment
from ablatio.method.results import ModelResult, Results, SegmentResult
from ablatio.method.rules.user_regex import regex_timeouts
from ablatio.method.scoring.comparison import compare
from ablatio.method.scoring.deltas import Reference, Scored, score
from ablatio.method.scoring.derived import add_stats
from ablatio.method.scoring.diagnostics import Diagnostics
from ablatio.method.scoring.leads import find_leads
from ablatio.method.scoring.measures import MEASURES_VERSION
from ablatio.method.scoring.segment_results import Gaps, conclude, figures
from ablatio.method.scoring.similarity import similarity_to
from ablatio.method.studies import designs
from ablatio.method.studies.confirmation import Confirmation, confirm
from ablatio.method.studies.regression import check


def reduce(
    experiment: Experiment, evidence: Evidence, embed: Embed | None, calls_left: int
) -> list[Call] | Results:
    """`embed` is None for `tfidf_local`. At most `calls_left` further calls are asked for."""
    with regex_timeouts() as timeouts:
        diagnostics = Diagnostics(experiment.rules, timeouts)
        return _reduce(experiment, evidence, embed, calls_left, diagnostics)


def _reduce(
    experiment: Experiment,
    evidence: Evidence,
    embed: Embed | None,
    calls_left: int,
    diagnostics: Diagnostics,
) -> list[Call] | Results:
    spec = experiment.spec
    results = Results(
        measures_version=MEASURES_VERSION,
        design=spec.design,
        semantic=spec.semantic,
        rules=experiment.rules,
    )
    readers = [_Reader(experiment, evidence, model, diagnostics) for model in spec.models]
    if spec.against is not None:
        checked = check(experiment, evidence, calls_left)
        if isinstance(checked, list):
            return checked
        results.check = checked
        for reader in readers:
            reader.read_for_warnings()
    else:
        confirmation = confirm(experiment, evidence, calls_left) if spec.confirm else None
        if isinstance(confirmation, list):
            return confirmation
        results.models = [reader.result(embed, confirmation) for reader in readers]
        results.pruned = confirmation.pruned if confirmation else None
        if spec.design == "leave_one_out":
            results.comparison = compare(results.models)
    results.warnings = diagnostics.warnings()
    return results


class _Reader:
    """Goes through one model's conditions. Each is fetched once, and only the full prompt's
    outputs are held beyond their turn."""

    def __init__(
        self, experiment: Experiment, evidence: Evidence, model: str, diagnostics: Diagnostics
    ) -> None:
        self._experiment = experiment
        self._evidence = evidence
        self._model = model
        self._instrument = diagnostics

    def read_for_warnings(self) -> None:
        for condition in self._evidence.conditions(self._model):
            self._read(condition)

    def result(self, embed: Embed | None, confirmation: Confirmation | None) -> ModelResult:
        experiment, model = self._experiment, self._model
        factorial = None
        if experiment.spec.design == "factorial":
            from ablatio.method.scoring.factorial import Factorial  # SciPy is slow to import.

            factorial = Factorial(experiment, model)
        design = designs.conditions(experiment)
        factors = {factor.id: factor for factor in experiment.factors}
        scenario_ids = list(experiment.scenarios)
        full = self._read(Condition(FULL))
        full_replies = full.flat()
        reference = Reference(experiment.rules, full, similarity_to(full.replies, embed))
        segments: dict[str, SegmentResult] = {}
        gaps: dict[str, Gaps] = {}
        for condition in design:
            scored = self._read(condition) if condition.without else full
            if factorial:
                factorial.add(condition, scored)
            if len(condition.without) == 1:
                (id,), replies = condition.without, scored.flat()
                segments[id] = figures(factors[id], model, scenario_ids, reference.deltas(scored))
                if not confirmation:  # Its findings hold these leads, with what became of them.
                    segments[id].leads = find_leads(experiment, full_replies, replies)
                planned = 2 * len(scenario_ids) * experiment.spec.repeats
                missing = planned - len(full_replies) - len(replies)
                gaps[id] = Gaps(missing, full.timed_out or scored.timed_out)

        result = ModelResult(model=model, segments=[segments[id] for id in factors])
        moves: dict[str, list[str]] = {}
        if factorial:
            result.cells = factorial.cells
            result.effects, moves = factorial.effects()
            self._instrument.note_factorial(model, result.cells, factorial.claims)
        if confirmation:
            self._add_advice(result, confirmation, {condition.name for condition in design})
        pruned = confirmation.pruned if confirmation else None
        for id, segment in segments.items():
            conclude(segment, gaps[id], moves.get(id, []), pruned)
        add_stats(result.segments)
        result.missing = self._instrument.missing(model)
        return result

    def _read(self, condition: Condition) -> Scored:
        """Only the design's own repeats are scored: confirmation adds others where it suspects
        something, which would bias the figures."""
        replies = self._evidence.replies(self._model, condition.name)
        self._instrument.note_calls(self._model, condition.name, replies)
        repeats = self._experiment.spec.repeats
        own = (reply for reply in replies if reply.repeat <= repeats)
        scored = score(self._experiment.rules, own, self._instrument.timeouts)
        full = condition.text is None and not condition.without
        self._instrument.note_readings(self._model, scored, full=full)
        return scored

    def _add_advice(self, result: ModelResult, confirmation: Confirmation, read: set[str]) -> None:
        for segment in result.segments:
            finding = confirmation.findings[self._model][segment.id]
            segment.advice, segment.advice_reason = finding.advice, finding.reason
            segment.redundant_with = list(finding.redundant_with)
            segment.support = list(finding.support)
            segment.leads = list(finding.leads)
        for condition in self._evidence.conditions(self._model):
            if condition.name not in read:
                replies = self._evidence.replies(self._model, condition.name)
                self._instrument.note_calls(self._model, condition.name, replies)
