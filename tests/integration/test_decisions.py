"""`resume` with `keep`, `cut` and `untested`."""

import json

import pytest

from ablatio import Client
from ablatio.errors import BadInput
from tests.support.specs import spec_of


def reviews(service, id):
    [row] = service.sql("SELECT experiment FROM analyses WHERE id = %s", id)
    return json.loads(row.experiment).get("reviews", 0)


def test_decisions_replace_the_specs_and_add_a_version_of_the_results(service, vendor, model):
    client = Client(service.url, service.token)
    id = service.run(spec_of(model(), confirm=True, keep=["S2"], writer=None))["id"]

    for bad in ({"cut": ["no such words"]}, {"cut": ["S2"]}, {"untested": "maybe"}):
        with pytest.raises(BadInput, match=next(iter(bad))):
            client.resume(id, **bad)
    client.resume(id, keep=[], cut=[{"segment": "number 2", "reason": "Old"}], untested="cut")

    status = client.wait(id)
    spec = client.spec(id)
    assert (status.status, status.results_version) == ("done", 2)
    assert (spec.keep, spec.cut[0].reason, spec.untested) == ([], "Old", "cut")
    assert len(vendor.calls) == status.calls.total - status.calls.cached
    client.rescore(id)
    assert (client.wait(id).results_version, reviews(service, id)) == (3, 1)


def test_only_a_pruning_study_takes_decisions(service, model):
    id = service.run(spec_of(model()))["id"]

    with pytest.raises(BadInput, match="only a pruning study"):
        Client(service.url, service.token).resume(id, cut=["S1"])
