"""The Python client against the real service."""

import json

from ablatio import Client
from tests.support.cli import PROMPT, SCENARIOS
from tests.support.vendor import Answer


def test_any_text_comes_back_over_several_pages(service, model):
    text = "NUL \0, half a pair \ud83d, and \\u0000"
    spec = {"prompt": PROMPT, "scenarios": SCENARIOS, "models": [model(text)], "repeats": 5}
    with Client(service.url, service.token) as client:
        assert client.plan(spec).calls == 125
        id = client.run(spec).id
        assert [call.output for call in client.calls(id)] == [text] * 125
        assert len(list(client.calls(id, condition="full", scenario="T2"))) == 5
        assert json.loads(next(client.calls(id, raw=True)).raw)["choices"]
        assert b"".join(client.calls_jsonl(id)).count(b"\n") == 125
        assert client.spec(id).prompt == PROMPT
        assert next(client.analyses(spec["models"][0])).id == id
        assert "scenarios" in client.spec_schema()["properties"]


def test_run_rides_out_a_restart_of_the_api(service, vendor, model):
    spec = {"prompt": PROMPT, "scenarios": SCENARIOS, "models": [model(Answer("Yes.", delay=1))]}
    first_api = service.api

    def restart_once(progress):
        if service.api is first_api:
            service.restart_api()

    with Client(service.url, service.token) as client:
        results = client.run(spec, restart_once)
    assert service.api is not first_api
    assert len(results.models[0].segments) == 4
    assert len(vendor.calls) == 25
