"""Small experiments whose replies are a function of the call."""

from ablatio.method.evidence import EvidenceInMemory, Reply
from ablatio.method.experiment import Experiment
from ablatio.method.spec import Spec
from ablatio.method.studies import study_of
from ablatio.method.studies.study import Budget


def experiment_of(**fields):
    defaults = {"segments": ["Be kind.", "Be brief."], "scenarios": ["a", "b"], "models": ["lab/m"]}
    spec = Spec.model_validate(defaults | fields)
    return Experiment(spec=spec, segments=spec.segments, rules=spec.rules)


def answer(call, reply):
    """`reply` gives the text, or the fields of the output."""
    fields = reply(call)
    fields = {"text": fields} if isinstance(fields, str) else fields
    return call, Reply(call.scenario, call.repeat, **fields)


def evidence_of(experiment, reply):
    return EvidenceInMemory(answer(call, reply) for call in study_of(experiment).first_calls())


def results_of(reply, embed=None, **fields):
    experiment = experiment_of(**fields)
    return study_of(experiment).step(evidence_of(experiment, reply), Budget(0), embed)


def warnings_of(results, code):
    return [warning.message for warning in results.warnings if warning.code == code]
