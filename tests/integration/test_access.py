"""Who may do what, and what is left after a deletion."""

import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.specs import spec_of
from tests.support.vendor import Failure

CHANGES = [("POST", "/cancel"), ("POST", "/resume"), ("POST", "/rescore"), ("DELETE", "")]
READS = ["", "/results", "/calls", "/calls.csv", "/calls.jsonl", "/report.html", "/spec", "/events"]


@pytest.fixture(scope="module")
def colleague(service):
    return service.client(service.new_key())


def database_text(service):
    """Binary columns come as hexadecimal."""
    return subprocess.run(
        [service.postgres.programs / "pg_dump", "--data-only", service.postgres.url],
        capture_output=True,
        check=True,
    ).stdout.decode()


def is_stored(service, text):
    dump = database_text(service)
    return text in dump or text.encode().hex() in dump


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Basic YTpi"])
def test_no_route_answers_without_a_token(service, header):
    paths = service.http.get("/openapi.json").json()["paths"]
    routes = [
        (m, path) for path, methods in paths.items() if path.startswith("/v1") for m in methods
    ]
    assert len(routes) >= 15

    for method, path in routes:
        response = httpx2.request(
            method,
            service.url + path.format(id=uuid.uuid4()),
            headers={"Authorization": header} if header else {},
            content="{broken",
        )
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path


def test_everyone_reads_but_only_the_owner_changes(service, model, colleague):
    id = service.run(spec_of(model()))["id"]

    assert {colleague.get(f"/v1/analyses/{id}{path}").status_code for path in READS} == {200}
    for method, path in CHANGES:
        assert colleague.request(method, f"/v1/analyses/{id}{path}").status_code == 403
    assert service.status(id)["results_version"] == 1


def test_an_admin_changes_anyones_analysis(service, model):
    admin = service.client(service.new_key(None, "--admin"))
    id = service.run(spec_of(model(), max_calls=1))["id"]
    base = f"/v1/analyses/{id}"

    assert admin.post(f"{base}/cancel").status_code == 200
    assert admin.post(f"{base}/resume", json={"max_calls": 6}).status_code == 200
    service.wait(id)
    assert admin.post(f"{base}/rescore").status_code == 200
    assert admin.delete(base).status_code == 204


def test_a_revoked_key_stops_working_at_once(service):
    leaver = service.client(service.new_key("leaver"))
    assert leaver.get("/v1/analyses").status_code == 200

    assert service.command("keys", "revoke", "leaver").returncode == 0

    assert leaver.get("/v1/analyses").status_code == 401


def test_an_idempotency_key_makes_one_analysis_for_each_user(service, vendor, model, colleague):
    spec, headers = spec_of(model(), cache=False), {"Idempotency-Key": "once"}

    def submit(http, body=spec):
        return http.post("/v1/analyses", json=body, headers=headers)

    with ThreadPoolExecutor(6) as pool:
        (id,) = {response.json()["id"] for response in pool.map(submit, [service.http] * 6)}

    service.wait(id)
    assert len(vendor.calls) == 6
    refusal = submit(service.http, spec | {"repeats": 2})
    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, "Idempotency-Key")
    assert service.wait(submit(colleague).json()["id"])["id"] != id


def test_delete_removes_the_prompt_and_every_output_that_nobody_else_uses(service, vendor, model):
    spec = spec_of(model("Zebra-output"), semantic="voyage_api")
    spec["segments"][0] = "Quagga-prompt, which must not linger."
    first, second = service.run(spec)["id"], service.run(spec)["id"]

    assert service.http.delete(f"/v1/analyses/{first}").status_code == 204

    assert {service.http.get(f"/v1/analyses/{first}{path}").status_code for path in READS} == {404}
    assert {call["output"] for call in service.calls(second)} == {"Zebra-output"}
    assert is_stored(service, "Zebra-output")
    service.http.delete(f"/v1/analyses/{second}")
    assert not is_stored(service, "Zebra-output")
    assert not is_stored(service, "Quagga-prompt")


def test_keys_and_tokens_are_in_no_row_and_no_log(service, vendor, model):
    echoing = model(Failure(401, f"Incorrect API key provided: {vendor.key}."))

    status = service.run(spec_of(echoing))

    for secret in (vendor.key, service.token):
        assert secret not in status["reason"] + service.logs()
        assert not is_stored(service, secret)
