"""`ablatio scenarios`, and the offer of it in `init`, against a running service."""

import os
import pty

import pytest

from ablatio.files.specs import load_spec, read_scenarios
from tests.support.cli import PROMPT, User

ASKED = {"return": "How long can I wait to send it back?", "Delivery": "What is the postage?"}


def writer(call):
    line = call.user.partition("Line: ")[2]
    return next((f"1. {text}" for word, text in ASKED.items() if word in line), "Hmm.")


@pytest.fixture
def ablatio(service, tmp_path):
    (tmp_path / "prompt.md").write_text(PROMPT)
    return User(tmp_path, url=service.url, token=service.token)


def test_scenarios_are_written_and_the_analysis_can_be_read(ablatio, service, model, tmp_path):
    name = model(writer, priced=True)
    command = "scenarios", "prompt.md", "--out", "new.csv", "--model", name, "--budget-usd", 1
    done = ablatio(*command)
    assert "At most" in done.stderr
    assert "No scenario for S1, S3" in done.stdout
    assert [(s.title[:3], s.input) for s in read_scenarios(tmp_path / "new.csv")] == [
        ("S2:", ASKED["return"]),
        ("S4:", ASKED["Delivery"]),
    ]
    assert "--force" in ablatio(*command, expect=2).stderr
    assert len(service.vendor.calls) == 4

    [status] = [
        s for s in service.http.get("/v1/analyses").json()["items"] if s["models"] == [name]
    ]
    assert status["usage"]["cost_usd"] == pytest.approx(service.vendor.bill)
    assert service.results(status["id"])["study"] == "writing"
    for path in "calls.csv", "calls.jsonl", "report.html":
        assert ASKED["Delivery"] in service.http.get(f"/v1/analyses/{status['id']}/{path}").text


def test_nonsense_leaves_the_file_as_it_was(ablatio, model, tmp_path):
    (tmp_path / "old.txt").write_text("Mine")
    command = "scenarios", "prompt.md", "-o", "old.txt", "--force", "--writer", model("Hmm.")
    assert "no usable scenario" in ablatio(*command, expect=1).stderr
    assert (tmp_path / "old.txt").read_text() == "Mine"


def test_init_offers_to_write_them(ablatio, model, tmp_path):
    command = "init", "prompt.md", "--force", "--model", model(writer)
    assert "ablatio scenarios prompt.md --out" in ablatio(*command).stderr
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    process = ablatio.start(*command, stdin=terminal, stderr=terminal)
    process.communicate(timeout=200)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 0
    assert [s.input for s in load_spec(tmp_path / "prompt.yaml").scenarios] == [*ASKED.values()]
