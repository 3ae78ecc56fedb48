"""A program that was written against a release works with today's service."""

import json
import subprocess
import sys
from zipfile import ZipFile

from tests.support.openapi_promises import broken_promises
from tests.support.releases import each_release, lost
from tests.support.unfinished import CONVERSATION, NEEDED, SEGMENTS, reply


@each_release
def test_the_api_honours_what_a_release_promised(service, release):
    promised = json.loads((release / "openapi.json").read_text())

    assert broken_promises(promised, service.http.get("/openapi.json").json()) == []


@each_release
def test_a_released_client_takes_each_kind_of_study_through_every_method(
    service, model, release, tmp_path, pytestconfig
):
    with ZipFile(release / "client.zip") as archive:
        archive.extractall(tmp_path)
    prompt = "\n\n".join([*SEGMENTS, "Keep each answer under 50 words."])
    common = {
        "scenarios": ["When do I get my refund?", {"messages": CONVERSATION}],
        "models": [model(reply, priced=True)],
    }
    pruning = common | {"prompt": prompt, "confirm": True}
    specs = [
        common | {"prompt": prompt, "tools": [{"name": "find"}]},
        common | {"segments": SEGMENTS[:2], "design": "factorial"},
        pruning,
        common | {"prompt": prompt.replace(NEEDED, "").strip(), "against": prompt},
    ]
    probe = {"segment": "S2", "scenarios": ["What is the logo?"], "opposite": "There is no logo."}
    newer = service.run(pruning | {"probes": [probe], "cut": ["S3"], "depth": "quick"})["id"]
    command = [sys.executable, "-m", "tests.support.released_program"]

    done = subprocess.run(
        [*command, json.dumps(specs), json.dumps([newer])],
        env=service.env | {"PYTHONPATH": str(tmp_path)},
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["module"].startswith(str(tmp_path))
    assert seen["unused"] == []
    for results in seen["results"] + seen["others"]:
        assert lost(results, service.results(results["id"], version=1)) == []
    ablation, factorial, pruned, checked = seen["results"]
    assert [bool(s["impact"]) for s in ablation["models"][0]["segments"]] == [1, 0, 0, 0]
    assert len(factorial["models"][0]["cells"]) == 4
    assert NEEDED in pruned["pruned"]["prompt"]
    assert {change["segment_text"] for change in checked["check"]["changes"]} == {NEEDED}
