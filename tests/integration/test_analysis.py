"""From a spec to verdicts, through the API, Redis, the workers and Postgres."""

import csv
import io
import json

import httpx2
import pytest

from tests.support.service import answers, eventually, free_port
from tests.support.specs import spec_of
from tests.support.vendor import Answer, Failure, refuses

RECORDED = ["h1-dir", "h3v2-r1-haiku", "h3v2-r2-haiku", "h3v2-r3-sonnet"]


def segments_of(service, status):
    return service.results(status["id"])["models"][0]["segments"]


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_run_gives_the_published_figures(service, model, outside_data, name):
    run = json.loads((outside_data / "recorded" / f"{name}.json").read_text("utf-8"))
    segments, scenarios = run["segments"], run["scenarios"]
    outputs = {"\n\n".join(segments): run["full_outputs"]} | {
        "\n\n".join(segments[:index] + segments[index + 1 :]): ablated
        for index, ablated in enumerate(run["ablated_outputs"])
    }
    replay = model(lambda call: outputs[call.system][scenarios.index(call.user)], "claude")
    spec = {key: run[key] for key in ("segments", "scenarios", "rules", "semantic")}

    status = service.run(spec | {"models": [replay], "auto_rules": False})

    for got, expected in zip(segments_of(service, status), run["expected"], strict=True):
        got |= got["stats"] | {"activation": got["activation"]["overall"]}
        # The published runs have 0 for an axis that never applies.
        flat = {key: 0 if got[key] is None else got[key] for key in expected}
        assert flat == pytest.approx(expected, abs=1e-6)


def test_twelve_segments_by_six_scenarios_are_78_calls_and_one_reduction(service, vendor, model):
    port, login = free_port(), ("watcher", "open-sesame")
    flower = service.spawn("flower", "--port", port, ABLATIO_FLOWER_LOGIN=":".join(login))
    url = f"http://127.0.0.1:{port}"

    def workers_seen():
        listing = f"{url}/workers?json=1"
        return (
            httpx2.get(listing, auth=login).json()["data"] if answers(listing, auth=login) else []
        )

    def succeeded():
        tasks = httpx2.get(f"{url}/api/tasks", auth=login).json().values()
        names = sorted(task["name"] for task in tasks if task["state"] == "SUCCESS")
        return "ablatio.reduce" in names and len(names) == len(tasks) and names

    try:
        eventually(lambda: len(workers_seen()) == 2)
        status = service.run(spec_of(model(), 12, 6))

        assert (status["status"], status["calls"]["done"], len(vendor.calls)) == ("done", 78, 78)
        assert eventually(succeeded) == ["ablatio.generate"] * 78 + ["ablatio.reduce"]
        assert sum(worker.get("task-succeeded", 0) for worker in workers_seen()) == 79
        assert httpx2.get(f"{url}/api/tasks").status_code == 401
    finally:
        flower.kill()


def test_each_row_keeps_the_whole_reply(service, model):
    reply = Answer('{"ok":true}', reasoning="hmm", version="v-2026", tool_calls=[("f", {"a": 1})])
    rules = [{"type": "json_valid"}]
    status = service.run(spec_of(model(reply), 1, 1, rules=rules, tools=[{"name": "f"}]))

    call = service.calls(status["id"], raw=True)[0]
    assert (call["condition"], call["scenario"], call["repeat"]) == ("full", "T1", 1)
    assert (call["output"], call["reasoning"]) == ('{"ok":true}', "hmm")
    assert (call["model_version"], call["finish_reason"]) == ("v-2026", "tool_calls")
    assert json.loads(call["tool_calls"][0]["arguments"]) == {"a": 1}
    assert json.loads(call["raw"])["usage"]["prompt_tokens"] == call["usage"]["input_tokens"] > 0


@pytest.mark.parametrize("provider", ["lab", "claude"])
def test_prompts_conversations_and_tools_reach_the_model_unchanged(
    service, vendor, model, provider
):
    prompt = 'Reply as {"tier":2} for {who} %s\r\n\r\n\r\n  The second part holds a NUL: \0.\n'
    turns = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "Hi"},
        {"role": "user", "content": "{{ again }}"},
    ]
    spec = {"prompt": prompt, "scenarios": [{"messages": turns}], "tools": [{"name": "look_up"}]}

    assert service.run(spec | {"models": [model(provider=provider)]})["status"] == "done"

    first = vendor.calls[0]
    assert (first.system, first.messages, first.tools) == (prompt, turns, ["look_up"])


def test_any_text_is_stored_read_back_and_exported(service, vendor, model):
    texts = ["a\0b", "a\\u0000b", "half \ud83d", "=7*6", "三十天 🙂", "", "x\r\ny" * 20_000]
    spec = spec_of(model(lambda call: texts[int(call.user[-2]) - 1]), 1, len(texts))

    status = service.run(spec)

    base = f"/v1/analyses/{status['id']}"
    blank_retries = 2
    assert (status["status"], len(vendor.calls)) == ("done", 2 * (len(texts) + blank_retries))
    assert [call["output"] for call in service.calls(status["id"])] == texts * 2
    lines = service.http.get(f"{base}/calls.jsonl").content.splitlines()
    assert [json.loads(line)["output"] for line in lines] == texts * 2
    table = service.http.get(f"{base}/calls.csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(table, newline="")))
    assert len(rows) == 2 * len(texts)
    assert not rows[3]["response"].startswith("=")
    assert service.http.get(f"{base}/report.html").status_code == 200


def test_replies_cut_off_are_stored_and_billed_but_neither_retried_nor_scored(
    service, vendor, model
):
    status = service.run(spec_of(model(Answer(None, finish="length"), priced=True)))

    assert len(vendor.calls) == status["calls"]["cut_off"] == status["calls"]["missing"] == 6
    assert status["usage"]["cost_usd"] == pytest.approx(vendor.bill)
    assert [(s["verdict"], bool(s["reason"])) for s in segments_of(service, status)] == [
        (None, True)
    ] * 2


@pytest.mark.parametrize("failure", [Failure(400, "Bad."), Failure(500)])
def test_a_segment_whose_calls_fail_gets_no_verdict(service, model, failure):
    fussy = model(lambda call: "Fine." if "number 2" in call.system else failure)

    status = service.run(spec_of(fussy, 2, 6))

    assert (status["status"], status["calls"]["failed"]) == ("done", 6)
    assert [s["verdict"] for s in segments_of(service, status)] == ["placebo", None]
    failed = service.calls(status["id"], condition="without_S2")
    assert {(call["status"], call["output"], bool(call["error"])) for call in failed} == {
        ("failed", None, True)
    }


def test_refused_parameters_are_learned_once_before_the_fan_out(service, vendor, model):
    probe = model()
    service.run(spec_of(probe, 1, 1))
    first_choice = next(name for name in vendor.calls[0].body if name.startswith("max_"))
    vendor.reset()

    status = service.run(spec_of(model(refuses(first_choice, "temperature")), 5, 4))

    assert [call.status for call in vendor.calls] == [400, 400] + [200] * 24
    assert "temperature_dropped" in [w["code"] for w in service.results(status["id"])["warnings"]]
    assert {call["temperature"] for call in service.calls(status["id"])} == {None}


def test_voyage_embeddings_are_stored_and_never_replaced_by_another_measure(service, vendor, model):
    wordy = model(lambda call: "red green" if "number 1" in call.system else "red blue")
    vendor.embedding_failures.append(Failure(401, "Provided API key is invalid."))

    id = service.submit(spec_of(wordy, semantic="voyage_api"))

    assert service.wait(id)["status"] == "paused"
    assert service.http.get(f"/v1/analyses/{id}/results").status_code == 409
    service.post(id, "resume")
    first, second = segments_of(service, service.wait(id))
    assert (first["sem"], second["sem"]) == (pytest.approx(0.5), 0)
    requests = len(vendor.embedded)
    service.post(id, "rescore")
    assert service.wait(id)["results_version"] == 2
    assert (len(vendor.embedded), len(vendor.calls)) == (requests, 6)


def test_local_embeddings_see_a_paraphrase_as_closer_than_another_subject(service, model):
    def reply(call):
        if "number 1" not in call.system:
            return "Refunds are possible for a month."
        return (
            "You can get your money back within thirty days."
            if "number 2" in call.system
            else "Owls hunt at night."
        )

    reworded, changed = segments_of(
        service, service.run(spec_of(model(reply), semantic="local_embedding"))
    )

    assert 0 < reworded["sem"] < 0.7 < changed["sem"]
