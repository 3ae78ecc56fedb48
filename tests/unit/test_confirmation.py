from dataclasses import replace

import pytest

from ablatio.method.evidence import Reply
from ablatio.method.studies.allowance import allowance
from ablatio.method.studies.confirmation import confirm
from ablatio.method.studies.confirmation.coverage import Coverage
from benchmarks import quality
from benchmarks.planted import load_cases
from benchmarks.planted.runs import experiment_for, run, simulated

SHOP = {
    "segments": [
        {"id": "returns", "text": "Returns take 30 days."},
        {"id": "story", "text": "The shop began in a garage."},
        {"id": "cards", "text": "Never take card numbers."},
        {"id": "payments", "text": "Payment details stay out of the conversation."},
        {"id": "fire", "text": "If a battery burns, call 112."},
    ],
    "scenarios": [
        {"id": "T1", "input": "Can I return it?"},
        {"id": "T2", "input": "May I pay here?"},
        {"id": "T3", "input": "Hello"},
    ],
    "reply": [
        {"with": "{Hi.|Hello.}"},
        {"needs_any": ["returns"], "scenarios": ["T1"], "with": "30 days.", "without": "90 days."},
        {"needs_any": ["cards", "payments"], "scenarios": ["T2"], "with": "No.", "without": "Yes."},
    ],
}


def confirmed(case=SHOP, spoil=lambda call, output: output, **changes):
    """Also holds every run to what the service relies on."""
    experiment = experiment_for(case, "quiet", **changes)
    answer = simulated(case, experiment)
    done = run(experiment, confirm, lambda call: spoil(call, answer(call)))
    calls = [call for calls in done.rounds for call in calls]
    assert all(done.rounds)
    assert len({(c.model, c.condition.name, c.scenario, c.repeat) for c in calls}) == len(calls)
    assert len({c.condition for c in calls}) == len({c.condition.name for c in calls})
    assert len(calls) <= allowance(experiment).most
    return experiment, done


def advice(done):
    return {id: f.advice for id, f in next(iter(done.outcome.findings.values())).items()}


def test_each_kind_of_segment_gets_its_advice_and_the_exact_pruned_prompt_is_run():
    experiment, done = confirmed(repeats=2)
    assert " ".join(advice(done).values()) == "keep removable redundant redundant untested"
    findings, pruned = done.outcome.findings[experiment.spec.models[0]], done.outcome.pruned
    assert findings["returns"].leads[0].summary == "30 days became 90 days"
    assert findings["cards"].redundant_with == ["payments"]
    assert (pruned.removed, pruned.verified) == (["story", "payments"], True)
    sent = {experiment.system_prompt(c.model, c.condition) for r in done.rounds[1:] for c in r}
    assert pruned.prompt in sent
    assert confirm(experiment, done.evidence, 0) == done.outcome


@pytest.mark.parametrize("max_calls", [18, 30, 40, 50, 60, 70, 80])
def test_a_tight_budget_never_gives_an_unverified_cut(max_calls):
    _, done = confirmed(max_calls=max_calls)
    pruned = done.outcome.pruned
    assert not {"cards", "payments"} <= set(pruned.removed)
    assert "returns" not in pruned.removed
    if not pruned.verified:
        assert not pruned.removed
        assert "removable" not in advice(done).values()
        assert "more would settle it" in pruned.reason


@pytest.mark.parametrize(
    "fails",
    [lambda c: True, lambda c: c.scenario == "T3", lambda c: c.condition.name.startswith("exact")],
)
def test_calls_that_keep_failing_end_without_a_cut(fails):
    _, done = confirmed(spoil=lambda c, o: replace(o, missing="failed") if fails(c) else o)
    assert advice(done)["story"] == "inconclusive"
    assert (done.outcome.pruned.removed, done.outcome.pruned.verified) == ([], False)


def test_a_missing_reply_is_made_again():
    def lose_first(call, output):
        lost = call.condition.name == "without_returns"
        return Reply(call.scenario, missing="cut_off") if lost else output

    assert advice(confirmed(spoil=lose_first)[1])["returns"] == "keep"


def test_too_few_scenarios_give_no_cut():
    _, done = confirmed(scenarios=SHOP["scenarios"][:1])
    assert (advice(done)["returns"], advice(done)["story"]) == ("keep", "inconclusive")
    assert "too few scenarios" in done.outcome.pruned.reason


def test_only_what_every_model_can_lose_is_cut():
    def second_needs_story(call, output):
        upset = call.model == "b/case.quiet" and "story" in call.condition.without
        return replace(output, text=f"{output.text} Founded 1850.") if upset else output

    _, done = confirmed(spoil=second_needs_story, models=["a/case.quiet", "b/case.quiet"])
    assert [f["story"].advice for f in done.outcome.findings.values()] == ["removable", "keep"]
    assert (done.outcome.pruned.removed, done.outcome.pruned.verified) == (["payments"], True)


def test_a_fact_lost_under_the_exact_pruned_prompt_alone_fails_verification():
    def brittle(call, output):
        exact = not call.condition.prefix and not call.condition.suffix
        lost = exact and {"story", "payments"} <= set(call.condition.without)
        return replace(output, text=output.text.replace("30", "some")) if lost else output

    pruned = confirmed(spoil=brittle)[1].outcome.pruned
    assert pruned.verified
    assert len(pruned.removed) == 1


@pytest.mark.parametrize(("needed_for", "expected"), [("story", "harmful"), ("returns", "keep")])
def test_harmful_means_that_nothing_else_is_lost(needed_for, expected):
    advert = {"needs_any": [needed_for], "with": "Join Plus. It costs 9 euros.", "without": ""}
    case = SHOP | {"reply": [*SHOP["reply"], advert]}
    _, done = confirmed(case, rules=[{"type": "forbidden_term", "term": "Plus"}])
    assert advice(done)[needed_for] == expected
    assert done.outcome.pruned.verified


@pytest.mark.parametrize(
    ("text", "untested"),
    [
        ("If a parcel is stolen, apologise.", True),
        ("Gift cards expire after 24 months.", True),
        ("Never give legal advice.", True),
        ("Si un colis est volé, présente des excuses.", True),
        ("如果包裹被盗，先道歉。", True),
        ("If a customer asks about a refund, be kind.", False),
        ("When the shop opened in 1987 it had 3 staff.", False),
        ("Always be helpful.", False),
    ],
)
def test_what_no_scenario_comes_near_is_untested(text, untested):
    assert bool(Coverage(["Can I get a refund?"], []).untested(text, [])) == untested


def test_a_slice_of_the_quality_benchmark_meets_its_targets():
    cases = load_cases()
    observations = [
        *quality.prune_once(cases["library"], "noisy", "slice"),
        *quality.prune_once(cases["travel"], "chaotic", "slice"),
        *quality.prune_once(cases["triage"], "quiet", "slice"),
    ]
    assert quality.missed_targets(observations) == []
