"""From a spec to an experiment and its plan. It needs no server and makes no paid call."""

from collections.abc import Sequence
from typing import Any

from ablatio.config import config
from ablatio.documents import Plan
from ablatio.engine.estimates import estimate
from ablatio.errors import BadInput
from ablatio.method import limits
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.assembly import assemble
from ablatio.method.prompt.segmentation import split
from ablatio.method.results import Caution
from ablatio.method.rules import Rule
from ablatio.method.rules.proposals import propose_rules
from ablatio.method.spec import Segment, Spec
from ablatio.method.studies import new_experiment, study_of
from ablatio.method.validation import nearest
from ablatio.providers import batches, prices
from ablatio.providers.types import Usage

ADVISED_SCENARIOS = 5
LONG_SEGMENT_CHARS = 200


def prepare(spec: Spec) -> Experiment:
    _check_configuration(spec)
    experiment = new_experiment(spec, lambda text: split(text, spec.granularity, embed_locally))
    return experiment.model_copy(update={"rules": rules_for(spec, experiment.segments)})


def plan(experiment: Experiment) -> Plan:
    calls = study_of(experiment).allowance()
    expected, at_most = estimate(experiment)
    return Plan(
        segments=experiment.segments,
        rules=experiment.rules,
        calls=calls.first,
        max_calls=calls.most,
        cost_usd=expected.cost_usd,
        expected=expected,
        at_most=at_most,
        warnings=_warnings(experiment, calls.first, expected.cost_usd),
    )


def rules_for(spec: Spec, segments: Sequence[Segment]) -> list[Rule]:
    """The spec's own rules, then those proposed from the prompt that say something new."""
    if not spec.auto_rules:
        return spec.rules
    prompts = dict.fromkeys(assemble(segments, model) for model in spec.models)
    first, *others = ({_gist(rule): rule for rule in propose_rules(text)} for text in prompts)
    own = set(map(_gist, spec.rules))
    # Rules hold for every model, so one that only some of the prompts state is left out.
    shared = [r for gist, r in first.items() if gist not in own and all(gist in o for o in others)]
    return [*spec.rules, *shared][: limits.MAX_RULES]


def unpriced(models: Sequence[str]) -> list[str]:
    return [model for model in models if prices.cost(model, Usage()) is None]


def require_prices(models: Sequence[str], field: str, budget: str = "a budget") -> None:
    for model in unpriced(models):
        provider, _, name = model.partition("/")
        raise BadInput(
            field,
            f"{budget} needs a price for {model}, and none is known. In the configuration, under "
            f'[providers.{provider}], set prices = {{ "{name}" = {{ input = 1, output = 5 }} }} '
            "with the model's dollars per million tokens.",
        )


def embed_locally(texts: Sequence[str]) -> Any:
    from ablatio.embedded.models.embeddings import embed  # Slow to import, and seldom needed.

    return embed(texts)


def _gist(rule: Rule) -> str:
    return rule.model_dump_json(exclude={"source", "whole_word"})


def _check_configuration(spec: Spec) -> None:
    for model in spec.models:
        provider = model.partition("/")[0]
        if config().provider_of(model).kind == "voyage":
            raise BadInput("models", f"{provider} only makes embeddings. Name a chat model.")
        if spec.batch and not batches.supports(model):
            raise BadInput("batch", f"the provider {provider} has no batch API. Set it to false.")
    for name in spec.notify:
        if name not in config().notify:
            known = nearest(name, config().notify)
            raise BadInput("notify", f"the configuration has no [notify.{name}]. {known}")
    if spec.budget_usd is not None:
        require_prices(spec.models, "budget_usd")


def _warnings(experiment: Experiment, calls: int, cost_usd: float | None) -> list[Caution]:
    spec, found = experiment.spec, {}
    if spec.prompt and len(experiment.factors) == 1 and len(spec.prompt) > LONG_SEGMENT_CHARS:
        found["one_segment"] = (
            "The whole prompt is one segment. `granularity: line` or `semantic` splits it finer."
        )
    if len(spec.scenarios) < ADVISED_SCENARIOS:
        found["few_scenarios"] = (
            "A segment that no scenario calls on looks idle. 5 to 8 scenarios are advised; "
            f"there are {len(spec.scenarios)}."
        )
    if spec.max_calls is not None and spec.max_calls < calls:
        found["over_max_calls"] = (
            f"The design takes {calls:,} calls, so unless stored answers are reused the run "
            f"will pause at max_calls ({spec.max_calls:,})."
        )
    if spec.budget_usd is not None and cost_usd is not None and cost_usd > spec.budget_usd:
        found["over_budget"] = (
            f"The expected cost is above budget_usd (${spec.budget_usd:g}), where the run pauses."
        )
    return [Caution(code=code, message=message) for code, message in found.items()]
