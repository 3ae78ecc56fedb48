"""Reuse, real costs, budgets and the providers' prompt caches."""

import itertools

import pytest

from tests.support.specs import spec_of
from tests.support.vendor import Answer, Failure, in_turn
from tests.support.vendor_formats import Tokens

DEAR = Answer("OK.", usage=Tokens(input=20, output=1000), delay=0.05)


def test_repeats_are_drawn_once_and_reused_whole(service, vendor, model):
    letters = {}
    varied = model(lambda call: next(letters.setdefault(call.system, itertools.cycle("ABC"))))
    spec = spec_of(varied, 1, 1, repeats=3)

    first, second = service.run(spec), service.run(spec)

    assert len(vendor.calls) == 6
    assert (second["calls"]["done"], second["calls"]["cached"]) == (6, 6)
    assert second["usage"]["input_tokens"] == 0
    for status in (first, second):
        outputs = [call["output"] for call in service.calls(status["id"], condition="full")]
        assert sorted(outputs) == ["A", "B", "C"]
    assert all(c["cached"] and c["cache_age_seconds"] > 0 for c in service.calls(second["id"]))
    assert service.results(second["id"])["models"] == service.results(first["id"])["models"]


def test_another_request_is_never_a_cache_hit(service, model):
    name = model()
    spec = spec_of(name, 1, 1)
    service.run(spec)

    changes = [
        {"models": [model()]},
        {"models": [name.replace("lab/", "claude/")]},
        {"max_tokens": 99},
        {"temperature": 1},
        {"tools": [{"name": "look_up"}]},
        {"max_input_chars": 5},
        {"cache": False},
    ]
    statuses = [service.wait(id) for id in [service.submit(spec | change) for change in changes]]

    assert [status["calls"]["cached"] for status in statuses] == [0] * len(changes)


def test_a_new_scenario_and_a_failed_call_are_all_that_is_paid_for_again(service, vendor, model):
    name = model(in_turn("OK.", Failure(400), "OK."))
    service.run(spec_of(name, 2, 2))
    vendor.reset()

    status = service.run(spec_of(name, 2, 3))

    assert (len(vendor.calls), status["calls"]["cached"], status["calls"]["done"]) == (4, 5, 9)


def test_an_answer_paid_for_after_submission_is_reused_too(service, vendor, model):
    spec = spec_of(model(), 2, 2)
    waiting = service.run(spec | {"max_calls": 1})
    service.run(spec)

    service.post(waiting["id"], "resume", max_calls=100)

    assert service.wait(waiting["id"])["calls"]["cached"] == 5
    assert len(vendor.calls) == 6


@pytest.mark.parametrize("provider", ["lab", "claude"])
def test_cached_tokens_are_counted_once_and_priced_apart(service, model, provider):
    reply = Answer("OK.", usage=Tokens(input=2000, cached=1500, output=0))

    status = service.run(spec_of(model(reply, provider, priced=True), 1, 1))

    each = (500 * 3 + 1500 * 0.3) / 1e6
    assert (status["usage"]["input_tokens"], status["usage"]["cached_input_tokens"]) == (4000, 3000)
    assert status["usage"]["cost_usd"] == pytest.approx(2 * each)
    assert service.calls(status["id"])[0]["usage"]["cost_usd"] == pytest.approx(each)


def test_an_unknown_price_is_null_and_takes_no_budget(service, model):
    spec = spec_of(model())

    assert service.run(spec)["usage"]["cost_usd"] is None
    assert service.http.post("/v1/plans", json=spec).json()["cost_usd"] is None
    refusal = service.http.post("/v1/analyses", json=spec | {"budget_usd": 1})
    assert refusal.status_code == 422
    assert refusal.json()["errors"][0]["field"] == "budget_usd"
    assert "prices = {" in refusal.json()["detail"]


def test_a_budget_holds_across_workers_and_a_higher_one_resumes(service, vendor, model):
    status = service.run(spec_of(model(DEAR, priced=True), 19, 6, budget_usd=1))

    assert status["status"] == "paused"
    assert "budget" in status["reason"]
    assert 0.95 < vendor.bill <= 1
    service.post(status["id"], "resume", budget_usd=5)
    status = service.wait(status["id"])
    assert (status["status"], len(vendor.calls)) == ("done", 120)
    assert status["usage"]["cost_usd"] == pytest.approx(vendor.bill)


def test_max_calls_holds_across_models(service, vendor, model):
    status = service.run(spec_of(model(), 9, 6, max_calls=70) | {"models": [model(), model()]})

    assert (status["status"], len(vendor.calls)) == ("paused", 70)
    service.post(status["id"], "resume", max_calls=120)
    assert (service.wait(status["id"])["status"], len(vendor.calls)) == ("done", 120)


def test_a_monthly_budget_covers_all_of_a_keys_runs_even_deleted_ones(service, vendor, model):
    thrifty = service.client(service.new_key("thrifty", "--monthly-budget", "0.5"))
    spec = spec_of(model(DEAR, priced=True), 9, 6, cache=False)

    ids = [service.submit(spec, thrifty) for _ in range(2)]

    assert all("monthly budget" in service.wait(id)["reason"] for id in ids)
    assert 0.45 < vendor.bill <= 0.5
    for id in ids:
        thrifty.delete(f"/v1/analyses/{id}").raise_for_status()
    assert service.wait(service.submit(spec, thrifty))["calls"]["done"] == 0
    spent = {row["owner"]: row["cost_usd"] for row in thrifty.get("/v1/spending").json()}
    assert spent["thrifty"] == pytest.approx(vendor.bill)


def test_one_call_warms_the_prompt_cache_for_each_condition(service, vendor, model):
    segments = [f"Rule {number}. ".ljust(400, "x") for number in range(40)]
    reply = Answer("word " * 160, delay=0.05)
    spec = spec_of(model(reply, "claude", priced=True), 1, 8) | {"segments": segments}

    status = service.run(spec)

    uncached = sum(c.tokens.input * 3 + c.tokens.output * 15 for c in vendor.calls) / 1e6
    assert sum(bool(call.tokens.written) for call in vendor.calls) == 41
    assert vendor.bill < 0.45 * uncached
    assert status["usage"]["cost_usd"] == pytest.approx(vendor.bill)
    assert vendor.calls[0].system == "\n\n".join(segments)


def test_a_failed_first_call_does_not_hold_back_its_condition(service, model):
    segments = [f"Rule {number}. ".ljust(9000, "x") for number in range(2)]
    picky = model(lambda call: Failure(400) if "number 1" in call.user else "OK.", "claude", True)

    status = service.run(spec_of(picky, 1, 3) | {"segments": segments})

    assert (status["calls"]["done"], status["calls"]["failed"]) == (6, 3)


@pytest.mark.parametrize("shape", [{"segments": 2, "scenarios": 8}, {"scenarios": 1}])
def test_a_prompt_is_not_marked_where_that_does_not_pay(service, vendor, model, shape):
    spec = spec_of(model(provider="claude", priced=True), **shape)
    if "segments" not in shape:
        spec["segments"] = [f"Rule {number}. ".ljust(9000, "x") for number in range(2)]

    service.run(spec)

    assert vendor.calls
    assert not any(call.marked for call in vendor.calls)
