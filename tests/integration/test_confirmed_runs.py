"""Pruning on the workers, against the planted cases."""

from benchmarks.planted import load_cases
from benchmarks.planted.model import reply
from benchmarks.planted.runs import experiment_for

CASE = load_cases()["bikes"]
ADVICE = {
    "needed": "keep",
    "harmful": "harmful",
    "redundant": "redundant",
    "untriggered": "untested",
    "filler": "untested",
}


def planted_spec(model, **changes):
    name = model(lambda call: reply(CASE, "chaotic", call.system, call.user).text)
    spec = experiment_for(CASE, models=[name], **changes).spec
    return spec.model_dump(mode="json", exclude_defaults=True)


def advice(results):
    return {segment["id"]: segment["advice"] for segment in results["models"][0]["segments"]}


def test_the_advice_is_right_within_the_plan_and_later_rounds_are_never_reused(
    service, vendor, model
):
    spec = planted_spec(model)
    plan = service.http.post("/v1/plans", json=spec).json()

    status = service.run(spec)

    results = service.results(status["id"])
    assert advice(results) == {s["id"]: ADVICE[s["truth"]] for s in CASE["segments"]}
    assert results["pruned"]["verified"]
    assert results["pruned"]["prompt"] in {call.system for call in vendor.calls}
    assert plan["calls"] < len(vendor.calls) == status["calls"]["total"] <= plan["max_calls"]
    assert service.run(spec)["calls"]["cached"] == plan["calls"]


def test_too_few_calls_cut_nothing_and_more_settle_it(service, vendor, model):
    spec = planted_spec(model)
    most = service.http.post("/v1/plans", json=spec).json()["calls"] + 10

    id = service.run(spec | {"max_calls": most})["id"]

    results = service.results(id)
    assert len(vendor.calls) <= most
    assert set(advice(results).values()) == {"inconclusive"}
    assert (results["pruned"]["removed"], results["pruned"]["verified"]) == ([], False)

    service.post(id, "resume", max_calls=10 * most)
    assert service.wait(id)["calls"]["total"] == len(vendor.calls)
    assert service.results(id)["pruned"]["verified"]
