"""The regression check: did an edit change behaviour beyond noise, and which segment did it?"""

from ablatio.method.evidence import FULL, Call, Condition, Embed, Evidence
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.rendering import Renderer
from ablatio.method.results import Results, StudyName
from ablatio.method.studies.allowance import ROOM_FOR_AN_EDIT, allowance, edited_models
from ablatio.method.studies.grid import check_call_limit
from ablatio.method.studies.study import Allowance, Budget, CallGroup, Forecast


class RegressionCheck:
    name: StudyName = "check"

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment

    def check_size(self) -> None:
        check_call_limit(self.allowance().first)

    def allowance(self) -> Allowance:
        return allowance(self.experiment)

    def forecast(self) -> Forecast:
        experiment, renderer = self.experiment, Renderer(self.experiment)
        models = edited_models(experiment) or experiment.spec.models
        conversations = [renderer.messages(id) for id in experiment.scenarios]
        share = self.allowance().expected / len(models)

        def groups(condition: Condition) -> list[CallGroup]:
            requests = (renderer.request(model, condition) for model in models)
            return [CallGroup(r, conversations, share, len(conversations)) for r in requests]

        # A prompt with only some of the edits made can hold all of the old and the new one.
        both = Condition("largest", prefix=experiment.spec.against or "", suffix=ROOM_FOR_AN_EDIT)
        return Forecast((), groups(Condition(FULL)), groups(both))

    def conditions(self) -> list[Condition]:
        return []

    def first_calls(self) -> list[Call]:
        from ablatio.method.studies.check.blame import first_calls

        return first_calls(self.experiment)

    def texts_to_embed(self, evidence: Evidence) -> list[str]:
        return []

    def step(
        self, evidence: Evidence, budget: Budget, embed: Embed | None = None
    ) -> list[Call] | Results:
        from ablatio.method.scoring.grid import scoring
        from ablatio.method.studies.check.blame import check

        with scoring(self.experiment, evidence, embed) as scorer:
            outcome = check(self.experiment, evidence, budget.calls)
            if isinstance(outcome, list):
                return outcome
            scorer.read_for_warnings()
            return scorer.results(self.name).model_copy(update={"check": outcome})
