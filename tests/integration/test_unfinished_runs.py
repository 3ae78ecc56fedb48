"""What a release left unfinished is finished by today's code, and no reply is paid for twice."""

import json

import pytest

from tests.support import releases, unfinished
from tests.support.releases import Restored, lost
from tests.support.service import eventually
from tests.support.unfinished import NEEDED, VendorAtFixedPort, request_of


class Upgraded(Restored):
    """Today's service on a release's database. It has no worker until `finish`."""

    def __init__(self, release, vendor, folder):
        dump = (release / "unfinished" / "dump.sql").read_bytes()
        config = unfinished.configuration(vendor)
        super().__init__(dump, folder, config, workers=0, ABLATIO_BATCH_POLL_SECONDS=0.5)
        self.vendor = vendor
        self.left = json.loads((release / "unfinished" / "left.json").read_text())
        self.ids = {name: analysis["id"] for name, analysis in self.left["analyses"].items()}

    def finish(self):
        vendor = self.vendor
        self.statuses_before = {name: self.status(id) for name, id in self.ids.items()}
        self.calls_before = {name: self.calls(id, raw=True) for name, id in self.ids.items()}
        vendor.restore_batches(self.left["batches"])
        self.post(self.ids["paused"], "resume", max_calls=100)
        self.start_worker()
        eventually(lambda: any("/batches/" in request.path for request in vendor.requests))
        vendor.release_batches()
        self.statuses = {name: self.wait(id) for name, id in self.ids.items()}
        self.asked = {name: [c for c in vendor.calls if c.model == name] for name in self.ids}

    def stored(self, name):
        return [tuple(request) for request in self.left["stored"] if request[0] == name]

    def spec(self, name):
        return self.left["analyses"][name]["spec"]


@pytest.fixture(scope="module", params=releases.ALL, ids=lambda folder: folder.name)
def upgraded(request, tmp_path_factory):
    with (
        VendorAtFixedPort(default=unfinished.reply) as vendor,
        Upgraded(request.param, vendor, tmp_path_factory.mktemp("upgraded")) as service,
    ):
        service.finish()
        yield service


def test_each_analysis_opens_as_it_was_left_and_finishes_with_the_replies_it_had(
    upgraded, subtests
):
    for name, analysis in upgraded.left["analyses"].items():
        with subtests.test(name):
            left = {key: analysis[key] for key in ("status", "round", "calls")}
            assert lost(left, upgraded.statuses_before[name]) == []
            status = upgraded.statuses[name]
            assert (status["status"], status["calls"]["missing"]) == ("done", 0), status["reason"]
            had = {c["id"]: c for c in upgraded.calls_before[name] if c["status"] == "done"}
            now = {c["id"]: c for c in upgraded.calls(analysis["id"], raw=True)}
            assert len(had) == len(upgraded.stored(name))
            assert lost(had, now) == []
            paid = [call for id, call in now.items() if id not in had and not call["cached"]]
            assert len(upgraded.asked[name]) == len(paid)


@pytest.mark.parametrize(
    "name", ["paused", "running", "openai-batch", "anthropic-batch", "batches-without-ids"]
)
def test_an_ablation_asks_only_for_what_it_lacks_and_ends_as_a_new_one_would(upgraded, name):
    before = len(upgraded.vendor.calls)
    anew = upgraded.run(upgraded.spec(name) | {"cache": False, "batch": False, "max_calls": None})[
        "id"
    ]

    needed = map(request_of, upgraded.vendor.calls[before:])
    assert sorted([*upgraded.stored(name), *map(request_of, upgraded.asked[name])]) == sorted(
        needed
    )
    assert upgraded.results(upgraded.ids[name])["models"] == upgraded.results(anew)["models"]


def test_the_open_batches_are_collected_and_none_is_submitted_again(upgraded):
    recorded = {batch["id"] for batch in upgraded.left["batches"]}
    batched = [name for name in upgraded.ids if upgraded.spec(name).get("batch")]

    assert upgraded.vendor.batches.keys() == recorded
    assert {call.batch for name in batched for call in upgraded.asked[name]} == recorded


@pytest.mark.parametrize("name", ["pruning", "check"])
def test_a_study_in_a_later_round_asks_for_no_stored_reply_again(upgraded, name):
    left = upgraded.left["analyses"][name]
    assert left["round"] > 0
    assert left["calls"]["done"] < left["calls"]["total"]

    assert set(map(request_of, upgraded.asked[name])) & set(upgraded.stored(name)) == set()


def test_the_pruning_keeps_the_needed_segment_and_the_check_names_its_deletion(upgraded):
    pruned = upgraded.results(upgraded.ids["pruning"])["pruned"]
    check = upgraded.results(upgraded.ids["check"])["check"]

    assert NEEDED in pruned["prompt"]
    assert {change["segment_text"] for change in check["changes"]} == {NEEDED}


def test_a_finished_analysis_submitted_anew_makes_no_call(upgraded):
    before = len(upgraded.vendor.requests)

    status = upgraded.run(upgraded.spec("finished"))

    assert upgraded.vendor.requests[before:] == []
    assert (status["status"], status["calls"]["cached"]) == ("done", status["calls"]["total"])
    assert replies(upgraded.calls(status["id"], raw=True)) == replies(
        upgraded.calls_before["finished"]
    )


def replies(calls):
    return {(c["model"], c["condition"], c["scenario"], c["repeat"]): c["raw"] for c in calls}
