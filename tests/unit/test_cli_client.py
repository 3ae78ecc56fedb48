"""The client against a scripted server, for the faults that a real one seldom shows."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from ablatio import Client, errors
from ablatio.cli.processes import free_port
from ablatio.client import Unfinished
from ablatio.method.spec import Spec
from tests.support.cli_documents import ID, results, status

SPEC = {"prompt": "Be brief.", "scenarios": ["Hi"], "models": ["lab/a"]}
HANG_UP = None


def document(body, code=200):
    text = body.model_dump_json() if hasattr(body, "model_dump_json") else json.dumps(body)
    return code, "application/json", text


def events(*states):
    return (
        200,
        "text/event-stream",
        "".join(f"data: {status(s).model_dump_json()}\n\n" for s in states),
    )


@pytest.fixture
def server():
    script = SimpleNamespace(replies=[], requests=[])

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            script.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            if (reply := script.replies.pop(0)) is not HANG_UP:
                code, media_type, text = reply
                self.send_response_only(code)
                self.send_header("Content-Type", media_type)
                self.end_headers()
                self.wfile.write(text.encode())

        do_GET = do_POST = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        with Client(f"http://127.0.0.1:{http.server_port}/", "abl_token\n") as script.client:
            yield script
        http.shutdown()


def test_a_submission_whose_reply_is_lost_is_resent_under_the_same_key(server):
    server.replies = [HANG_UP, document({}, 503), document(status("queued"), 202)]
    assert server.client.submit(SPEC).id == ID
    keys = [request.headers["Idempotency-Key"] for request in server.requests]
    assert len(keys) == 3
    assert len(set(keys)) == 1


def test_each_submission_has_its_own_key(server):
    server.replies = [document(status("queued"), 202)] * 2
    server.client.submit(SPEC)
    server.client.submit(SPEC)
    assert len({request.headers["Idempotency-Key"] for request in server.requests}) == 2


def test_run_rides_out_a_restart(server):
    server.replies = [
        document(status("queued"), 202),
        events("queued", "running"),
        HANG_UP,
        (502, "text/html", "<h1>Bad gateway</h1>"),
        events("reducing", "done"),
        HANG_UP,
        document(results()),
    ]
    seen = []
    assert server.client.run(SPEC, lambda progress: seen.append(progress.status)) == results()
    assert seen == ["queued", "running", "reducing", "done"]


def test_run_raises_with_the_status_of_an_unfinished_analysis(server):
    server.replies = [document(status("queued"), 202), events("paused")]
    with pytest.raises(Unfinished, match="paused") as raised:
        server.client.run(SPEC)
    assert raised.value.status.id == ID


def test_a_change_is_never_sent_twice(server):
    server.replies = [document(status()), HANG_UP]
    server.client.status(ID)
    with pytest.raises(errors.Unavailable):
        server.client.rescore(ID, rules=[])
    assert [request.body for request in server.requests[1:]] == [b'{"rules": []}']


def test_a_missing_server_fails_at_once_and_waiting_gives_up_in_the_end():
    url = f"http://127.0.0.1:{free_port('127.0.0.1')}"
    with pytest.raises(errors.Unavailable, match="ABLATIO_URL"):
        Client(url, "token", patience=3600).submit(SPEC)
    with pytest.raises(errors.Unavailable, match=url):
        Client(url, "token", patience=0.2).wait(ID)


def test_paging_stays_with_the_service_and_keeps_any_text(server):
    call = {"id": 1, "model": "m", "condition": "full", "scenario": "T1", "repeat": 1, "round": 0}
    outputs = ["a\0b", "half \ud83d", "\\u0000"]
    calls = [call | {"status": "done", "output": output} for output in outputs]
    behind_a_proxy = f"http://127.0.0.1:1/v1/analyses/{ID}/calls?condition=full&after=2"
    server.replies = [
        document({"items": calls[:2], "next": behind_a_proxy}),
        document({"items": calls[2:], "next": None}),
    ]
    assert [call.output for call in server.client.calls(ID, condition="full")] == outputs
    assert server.requests[1].path == f"/v1/analyses/{ID}/calls?condition=full&after=2"


def test_a_spec_object_arrives_as_it_was(server):
    rules = [{"type": "regex", "pattern": "é", "expect": False}]
    spec = Spec.model_validate(SPEC | {"temperature": None, "rules": rules})
    server.replies = [document(status("queued"), 202)]
    server.client.submit(spec)
    assert Spec.model_validate_json(server.requests[0].body) == spec
    assert server.requests[0].headers["Authorization"] == "Bearer abl_token"


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (401, errors.Unauthorized),
        (403, errors.Forbidden),
        (404, errors.NotFound),
        (409, errors.Conflict),
        (413, errors.BadInput),
        (429, errors.TooManyRequests),
        (500, errors.AblatioError),
        (503, errors.Unavailable),
    ],
)
def test_problems_become_errors(server, code, kind):
    server.replies = [document({"detail": "the cause.", "errors": []}, code)]
    with pytest.raises(kind, match=r"^the cause\.$"):
        server.client.status(ID)


@pytest.mark.parametrize(
    "reply", [(200, "text/html", "<p>Welcome</p>"), document([1]), (302, "text/html", "")]
)
def test_some_other_web_site_gives_an_error_that_names_it(server, reply):
    server.replies = [reply]
    with pytest.raises(errors.AblatioError, match=server.client.url):
        server.client.status(ID)


def test_an_id_stays_one_step_of_the_path(server):
    server.replies = [document({"detail": "no such analysis."}, 404)]
    for id in "a/results?x", "..", "":
        with pytest.raises(errors.NotFound):
            server.client.delete(id)
    assert [request.path for request in server.requests] == ["/v1/analyses/a%2Fresults%3Fx"]


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://a:port", "http://a:99999"])
def test_a_bad_address_is_bad_input(url):
    with pytest.raises(errors.BadInput, match="ABLATIO_URL"):
        Client(url, "token")


def test_a_bad_token_is_not_echoed():
    with pytest.raises(errors.BadInput, match="ABLATIO_TOKEN") as raised:
        Client("http://127.0.0.1:1", "abl_secret\nmore")
    assert "secret" not in str(raised.value)
