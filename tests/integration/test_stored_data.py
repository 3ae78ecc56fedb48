"""Migrations, backups and retention; and the promises that earlier releases made."""

import csv
import io
import json
import subprocess

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import create_engine

from ablatio.store.tables import metadata
from tests.support import releases
from tests.support.service import Service, eventually
from tests.support.specs import spec_of
from tests.support.vendor import Vendor

each_release = pytest.mark.parametrize(
    "release", sorted(releases.FOLDER.iterdir()), ids=lambda folder: folder.name
)


class Restored(Service):
    """A service on a database that was restored from a dump."""

    def __init__(self, dump, *arguments, **options):
        super().__init__(*arguments, **options)
        self._dump = dump

    def before_start(self):
        command = [self.postgres.programs / "psql", "-v", "ON_ERROR_STOP=1", self.postgres.url]
        subprocess.run(command, input=self._dump, capture_output=True, check=True)

    def new_key(self, name=None, *options):
        return super().new_key(None, "--admin")


def lost(old, new, path=""):
    """Where `new` lacks or changes something of `old`. It may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            place for key in old for place in lost(old[key], new.get(key, ...), f"{path}/{key}")
        ]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return lost(dict(enumerate(old)), dict(enumerate(new)), path)
    return [] if old == new else [path]


def broken_promises(old, new, path=""):
    """Where an OpenAPI document no longer offers what an older one did."""
    if isinstance(old, dict) and isinstance(new, dict):
        broken = []
        if path.rpartition("/")[2] != "properties":
            old = {
                k: v for k, v in old.items() if k not in ("description", "summary", "title", "info")
            }
            # What a client sends may gain no required field; such schemas refuse unknown keys.
            demands = new.get("required") if new.get("additionalProperties") is False else None
            if demands and not set(demands) <= set(old.pop("required", [])):
                broken.append(f"{path}/required")
        return broken + [
            place for k in old for place in broken_promises(old[k], new.get(k), f"{path}/{k}")
        ]
    if isinstance(old, list) and isinstance(new, list):
        return [
            f"{path}/{index}"
            for index, item in enumerate(old)
            if all(broken_promises(item, candidate, path) for candidate in new)
        ]
    return [] if old == new else [path]


def test_the_tables_match_the_migrations(service):
    engine = create_engine(service.postgres.url.replace("://", "+psycopg://"))
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
    engine.dispose()


def test_migrations_run_once_however_many_start_and_a_newer_database_is_refused(service):
    service.sql("CREATE DATABASE crowded")
    url = service.postgres.url.removesuffix("postgres") + "crowded"

    racers = [service.spawn("migrate", ABLATIO_DATABASE_URL=url) for _ in range(3)]

    assert [racer.wait() for racer in racers] == [0, 0, 0]
    psql = [service.postgres.programs / "psql", url, "-c"]
    subprocess.run([*psql, "UPDATE alembic_version SET version_num = '9999'"], check=True)
    for part in ("api", "worker"):
        refusal = service.command(part, env=service.env | {"ABLATIO_DATABASE_URL": url})
        assert refusal.returncode == 1
        assert "newer than this release" in " ".join(refusal.stderr.split())


def test_a_restored_dump_gives_identical_results_and_exports(service, model, tmp_path):
    id = service.run(spec_of(model(releases.reply, priced=True), 2, 3))["id"]
    paths = [f"/v1/analyses/{id}/{end}" for end in ("results", "calls.csv", "calls.jsonl")]
    config = (service.folder / "config.toml").read_text()

    with Restored(releases.dump(service), tmp_path, config, workers=0) as copy:
        for path in paths:
            restored = copy.client(service.token).get(path).raise_for_status()
            assert restored.content == service.http.get(path).content


@each_release
def test_what_a_release_stored_opens_whole_and_goes_on(release, tmp_path):
    before = json.loads((release / "readable.json").read_text())
    dump = (release / "dump.sql").read_bytes()

    with (
        Vendor(default=releases.reply) as vendor,
        Restored(dump, tmp_path, releases.configuration(vendor), workers=1) as service,
    ):
        now = releases.readable(service.client(releases.TOKEN))
        assert lost(*map(exports_parsed, (before, now))) == []
        for analysis in service.http.get("/v1/analyses").json()["items"]:
            if analysis["status"] == "paused":
                service.post(analysis["id"], "resume", max_calls=100)
            else:
                assert service.http.get(f"/v1/analyses/{analysis['id']}/report.html").is_success
                service.post(analysis["id"], "rescore")
            assert service.wait(analysis["id"])["status"] == "done"
        assert len(vendor.calls) == 4

        # With a retention period, what has rested longer than that goes.
        kept = service.run(spec_of("lab/m"))["id"]
        service.sql(
            "UPDATE analyses SET updated_at = now() - interval '31 days' WHERE id <> %s", kept
        )
        service.end_worker(service.workers[0])
        service.env["ABLATIO_RETENTION_DAYS"] = "30"
        service.start_worker()
        eventually(lambda: service.sql("SELECT CAST(id AS text) FROM analyses") == [(kept,)])
        assert service.sql("SELECT count(*) FROM answers") == [(6,)]


def exports_parsed(readable):
    """As rows of named values, since a later release may add columns."""

    def parse(path, content):
        if path.endswith(".csv"):
            return list(csv.DictReader(io.StringIO(content, newline="")))
        return (
            list(map(json.loads, content.split("\n")[:-1])) if path.endswith(".jsonl") else content
        )

    return {path: parse(path, content) for path, content in readable.items()}


@each_release
def test_the_api_honours_what_a_release_promised(service, release):
    promised = json.loads((release / "openapi.json").read_text())

    assert broken_promises(promised, service.http.get("/openapi.json").json()) == []


def test_a_broken_promise_would_be_noticed(service):
    old, new = (service.http.get("/openapi.json").json() for _ in range(2))
    schemas = new["components"]["schemas"]
    del new["paths"]["/v1/plans"], schemas["Scenario"]["properties"]["title"]
    schemas["Spec"]["required"].append("name")
    schemas["Status"]["properties"]["more"] = {"type": "string"}

    assert sorted(broken_promises(old, new)) == [
        "/components/schemas/Scenario/properties/title",
        "/components/schemas/Spec/required",
        "/paths//v1/plans",
    ]
