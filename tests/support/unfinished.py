"""Analyses that a release's workers were killed in the middle of, and the vendor that they used.

Each analysis is named after the state that it was left in, and has a model of that name.
"""

import asyncio
import itertools
import time

from aiohttp import web

from tests.support.service import eventually
from tests.support.vendor import Answer, Call, Vendor
from tests.support.vendor_batches import Batch

PORT = 24817
"""A reuse key holds the vendor's URL, so the port never changes. It is below the range from which
Linux and macOS hand out free ports."""
NEEDED = "Refunds take 30 days."
SEGMENTS = [NEEDED, "The café’s logo is a heron.", "The shop was once a forge."]
CONVERSATION = [
    {"role": "user", "content": "Grüezi!"},
    {"role": "assistant", "content": "Hello."},
    {"role": "user", "content": "Are you open today?"},
]


class VendorAtFixedPort(Vendor):
    async def _listen(self):
        await super()._listen()
        deadline = time.monotonic() + 200
        while True:
            site = web.TCPSite(self._runner, "127.0.0.1", PORT)
            try:
                await site.start()
                break
            except OSError:  # Another run of these tests may have it for now.
                await site.stop()
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.5)
        self.url = f"http://127.0.0.1:{PORT}"

    def restore_batches(self, recorded):
        for batch in recorded:
            id, format = batch["id"], batch["format"]
            calls = {
                custom_id: Call(format, body, batch["headers"], id)
                for custom_id, body in batch["bodies"].items()
            }
            self.batches[id] = Batch(id, format, calls, batch["metadata"], batch["created"])


def reply(call):
    if "refund" not in call.user:
        return "We are open until six."
    return f"You will have your money in {30 if NEEDED in call.system else 90} days."


def configuration(vendor):
    return (
        vendor.toml("lab")
        + vendor.toml("claude", "anthropic")
        + vendor.toml("narrow", max_concurrency=3)
    )


def request_of(call):
    """What tells the requests of these analyses apart."""
    return call.model, call.system, call.user


def leave(service, vendor):
    """Starts the analyses and kills the workers. Gives what the tests can't read from the dump:
    each spec, the requests whose replies were stored, and the vendor's open batches."""
    specs, ids, unanswered = {}, {}, []

    def submit(name, *providers, **others):
        specs[name] = {
            "name": name,
            "segments": SEGMENTS,
            "scenarios": ["When do I get my refund?", {"messages": CONVERSATION}],
            "models": [f"{provider}/{name}" for provider in providers],
        } | others
        ids[name] = service.submit(specs[name])
        return ids[name]

    def stall(name, in_round, **others):
        """From that round on the model answers two calls, and leaves the others open."""
        count = itertools.count()

        def model(call):
            ((round,),) = service.sql("SELECT round FROM analyses WHERE name = %s", name)
            if round < in_round or next(count) < 2:
                return reply(call)
            unanswered.append(call)
            return Answer(reply(call), delay=3600)

        vendor.models[name] = model
        submit(name, "narrow", **others)
        eventually(lambda: any(call.model == name for call in unanswered))

    def answered():
        return [call for call in vendor.answered if call not in unanswered]

    tools = [{"name": "find", "description": "Finds an order."}]
    finished = submit("finished", "lab", "claude", tools=tools, repeats=2, temperature=0.5)
    assert service.wait(finished)["status"] == "done"
    assert service.wait(submit("paused", "lab", max_calls=3))["status"] == "paused"
    stall("running", 0)
    stall("pruning", 2, confirm=True)
    stall("check", 1, segments=SEGMENTS[1:], against="\n\n".join(SEGMENTS))

    vendor.hold_batches = True
    submit("openai-batch", "lab", batch=True)
    submit("anthropic-batch", "claude", batch=True)
    eventually(lambda: len(service.sql("SELECT 1 FROM batches WHERE provider_id IS NOT NULL")) == 2)
    vendor.submission_delay = 3600
    submit("batches-without-ids", "lab", "claude", batch=True)
    eventually(lambda: len(vendor.batches) == 4)

    eventually(lambda: service.sql("SELECT count(*) FROM answers") == [(len(answered()),)])
    for worker in list(service.workers):
        service.end_worker(worker)
    return {
        "analyses": {name: {"id": ids[name], "spec": specs[name]} for name in specs},
        "stored": sorted(map(request_of, answered())),
        "batches": list(map(_batch_as_json, vendor.batches.values())),
    }


def _batch_as_json(batch):
    headers = next(iter(batch.calls.values())).headers
    return {
        "id": batch.id,
        "format": batch.format,
        "metadata": batch.metadata,
        "created": batch.created,
        "headers": {name: headers[name] for name in headers.keys() & {"anthropic-version"}},
        "bodies": {custom_id: call.body for custom_id, call in batch.calls.items()},
    }
