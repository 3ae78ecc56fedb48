"""Pruning: an ablation, then further rounds that give each segment an advice and test the cut."""

from ablatio.method.evidence import FULL, Call, Condition, Embed, Evidence
from ablatio.method.results import Results, SegmentResult, StudyName
from ablatio.method.studies.ablation import Ablation
from ablatio.method.studies.allowance import ROOM_FOR_AN_EDIT, allowance
from ablatio.method.studies.study import Allowance, Budget, CallGroup, Forecast


class Pruning(Ablation):
    name: StudyName = "pruning"

    def allowance(self) -> Allowance:
        return allowance(self.experiment)

    def forecast(self) -> Forecast:
        calls, models = self.allowance(), self.experiment.spec.models
        conversations = [self.renderer.messages(id) for id in self.experiment.scenarios]
        share = (calls.expected - calls.first) / len(models)

        def groups(condition: Condition) -> list[CallGroup]:
            requests = (self.renderer.request(model, condition) for model in models)
            return [CallGroup(r, conversations, share, len(conversations)) for r in requests]

        largest = groups(Condition("largest", suffix=ROOM_FOR_AN_EDIT))
        return Forecast(super().forecast().certain, groups(Condition(FULL)), largest)

    def step(
        self, evidence: Evidence, budget: Budget, embed: Embed | None = None
    ) -> list[Call] | Results:
        from ablatio.method.scoring.grid import scoring
        from ablatio.method.studies.confirmation import confirm

        with scoring(self.experiment, evidence, embed) as scorer:
            outcome = confirm(self.experiment, evidence, budget.calls)
            if isinstance(outcome, list):
                return outcome

            def advise(model: str, segment: SegmentResult) -> None:
                finding = outcome.findings[model][segment.id]
                segment.advice, segment.advice_reason = finding.advice, finding.reason
                segment.redundant_with = list(finding.redundant_with)
                segment.support, segment.leads = list(finding.support), list(finding.leads)

            models = scorer.ablation(self.conditions(), advise, outcome.pruned)
            return scorer.results(self.name, models).model_copy(update={"pruned": outcome.pruned})
