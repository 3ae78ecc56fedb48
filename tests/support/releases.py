"""What each release stored and promised, kept so that later code can be held to it.

At a release, run `python -m tests.support.releases`, and commit the new folder. Never change an
older one.
"""

import json
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.service import Service
from tests.support.specs import spec_of
from tests.support.vendor import Answer, Failure, Vendor

FOLDER = Path(__file__).parents[1] / "fixtures" / "releases"
TOKEN = "a-token-that-only-opens-this-fixture"


def reply(call):
    if "number 3" in call.user:
        return (
            Failure(400, "Not this one.") if "number 2" in call.system else Answer(finish="length")
        )
    days = 30 if "number 1" in call.system else 90
    return Answer(f"=Refunds take {days} days.\0", reasoning="Hm.", tool_calls=[("f", {"a": 1})])


def configuration(vendor):
    return vendor.toml("lab", priced=["m"]) + vendor.toml("vectors", "voyage")


def dump(service):
    command = [service.postgres.programs / "pg_dump", "--no-owner", "--inserts"]
    return subprocess.run([*command, service.postgres.url], capture_output=True, check=True).stdout


def readable(http):
    """Everything that a user can read, by its address."""
    found = {"/v1/spending": http.get("/v1/spending").json()}
    for item in http.get("/v1/analyses").json()["items"]:
        base = f"/v1/analyses/{item['id']}"
        versions = range(1, (item["results_version"] or 0) + 1)
        for path in ["", "/spec", "/calls?raw=true", *(f"/results?version={n}" for n in versions)]:
            found[base + path] = http.get(base + path).raise_for_status().json()
        for path in ("/calls.csv", "/calls.jsonl"):
            found[base + path] = http.get(base + path).raise_for_status().content.decode()
    return found


def fill(service):
    """One analysis of each kind."""
    rules = [{"type": "max_words", "value": 3}]
    first = service.run(spec_of("lab/m", 2, 3, rules=rules, tools=[{"name": "f"}]))["id"]
    service.post(first, "rescore", semantic="voyage_api")
    service.wait(first)
    service.run(spec_of("lab/m", 2, 3, rules=rules, tools=[{"name": "f"}], name="Reused"))
    service.run(spec_of("lab/m", 1, 2, design="factorial", batch=True))
    service.run(spec_of("lab/m", 1, 1, confirm=True))
    service.run(spec_of("lab/m", 1, 1, against="Nothing of the kind is said here."))
    service.run(spec_of("lab/m", max_calls=2, cache=False, name="Paused"))


def record():
    folder = FOLDER / version("ablatio")
    folder.mkdir()
    with (
        Vendor(default=reply) as vendor,
        tempfile.TemporaryDirectory() as scratch,
        Service(Path(scratch), configuration(vendor)) as service,
    ):
        fill(service)
        documents = {
            "readable.json": readable(service.http),
            "openapi.json": service.http.get("/openapi.json").json(),
        }
        for name, document in documents.items():
            (folder / name).write_text(json.dumps(document, indent=1) + "\n")
        service.sql("UPDATE keys SET token_hash = sha256(%s)", TOKEN.encode())
        service.sql("DELETE FROM workers")
        # Meta-commands differ between versions of psql, and comments name the server's build.
        lines = dump(service).splitlines(keepends=True)
        statements = (
            line for line in lines if line.strip() and not line.startswith((b"\\", b"--"))
        )
        (folder / "dump.sql").write_bytes(b"".join(statements))


if __name__ == "__main__":
    record()
