"""Analyses through the vendors' batch APIs."""

import pytest

from tests.support.service import eventually
from tests.support.specs import spec_of
from tests.support.vendor import Failure, in_turn, refuses

both_vendors = pytest.mark.parametrize("provider", ["lab", "claude"])


def echo(call):
    return f"{call.user} {call.system}"


@both_vendors
def test_a_batch_gives_the_results_of_a_live_run_at_half_the_price(
    service, vendor, model, provider
):
    spec = spec_of(model(echo, provider, priced=True), 4, 3, cache=False)
    live = service.run(spec)
    vendor.reset()

    batched = service.run(spec | {"batch": True})

    assert service.results(batched["id"])["models"] == service.results(live["id"])["models"]
    assert batched["usage"]["cost_usd"] == pytest.approx(live["usage"]["cost_usd"] / 2)
    assert len(vendor.batches) == 1
    assert [bool(call.batch) for call in vendor.calls] == [True] * 15


@both_vendors
def test_expired_and_failed_items_go_into_one_more_batch(service, vendor, model, provider):
    vendor.expire = lambda call: len(vendor.batches) == 1 and "number 2" in call.user

    status = service.run(spec_of(model(in_turn(Failure(500), "OK."), provider), 4, 3, batch=True))

    assert (status["calls"]["done"], len(vendor.answered), len(vendor.batches)) == (15, 15, 2)


def test_a_batch_learns_that_the_temperature_is_refused(service, vendor, model):
    status = service.run(spec_of(model(refuses("temperature")), batch=True))

    assert (status["calls"]["done"], len(vendor.batches)) == (6, 2)
    assert "temperature_dropped" in [w["code"] for w in service.results(status["id"])["warnings"]]


@both_vendors
def test_cancel_cancels_the_batch(service, vendor, model, provider):
    vendor.hold_batches = True
    id = service.submit(spec_of(model(provider=provider), batch=True))
    eventually(lambda: vendor.batches)
    assert service.http.delete(f"/v1/analyses/{id}").status_code == 409

    service.post(id, "cancel")

    eventually(lambda: any(request.path.endswith("/cancel") for request in vendor.requests))
    eventually(lambda: not service.sql("SELECT 1 FROM batches WHERE due_at IS NOT NULL"))
    vendor.hold_batches = False
    service.post(id, "resume")
    assert (service.wait(id)["calls"]["done"], len(vendor.answered)) == (6, 6)


def test_a_budget_holds_for_batches(service, vendor, model):
    status = service.run(
        spec_of(model("word " * 800, priced=True), 9, 6, batch=True, budget_usd=0.1)
    )

    assert status["status"] == "paused"
    assert 0.08 < vendor.bill <= 0.1


def test_a_batch_that_fails_as_a_whole_stops_the_run(service, vendor, model):
    vendor.fail_batches = {"code": "model_not_found", "message": "No batches for this model."}

    status = service.run(spec_of(model(), batch=True))

    assert (status["status"], len(vendor.batches)) == ("failed", 1)
    assert "No batches for this model." in status["reason"]


def test_an_endpoint_without_batches_says_so(service, vendor, model):
    vendor.has_batches = False

    status = service.run(spec_of(model(), batch=True))

    assert status["status"] == "failed"
    assert "lab has no batch API" in status["reason"]


def test_a_provider_without_batches_is_refused_by_name(service):
    response = service.http.post("/v1/analyses", json=spec_of("local/any", batch=True))

    assert response.status_code == 422
    assert "local has no batch API" in response.json()["detail"]
