"""Anthropic's Message Batches."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

from ablatio.providers import anthropic_format, failures, sdk, wire
from ablatio.providers.provider import Provider
from ablatio.providers.wire import dig

PATH = "/v1/messages/batches"
CURSOR = "after_id"


def submit(provider: Provider, token: str, bodies: Mapping[str, Any]) -> dict[str, Any]:
    lines = [wire.encode({"custom_id": id, "params": body}) for id, body in bodies.items()]
    headers = max(map(anthropic_format.headers, bodies.values()), key=len)
    return sdk.document(sdk.post(provider, PATH, b'{"requests":[%b]}' % b",".join(lines), headers))


def created_at(batch: Any) -> float:
    return datetime.fromisoformat(batch["created_at"]).timestamp()


def may_be(batch: Any, token: str, count: int) -> bool:
    """A batch carries no name of ours, so its size is all there is to go by."""
    return count == sum(wire.count(n) or 0 for n in batch["request_counts"].values())


def has_ended(batch: Any) -> bool:
    return bool(batch.get("processing_status") == "ended")


def outcomes(
    provider: Provider, batch: Any
) -> Iterator[tuple[str | None, bytes | failures.Refusal | str]]:
    # Behind a gateway, `results_url` names the vendor's host, which is not for this key.
    url = batch.get("results_url") or ""
    if not url.startswith(f"{provider.base_url}/"):
        url = f"{PATH}/{quote(batch['id'], safe='')}/results"
    for line in sdk.json_lines(provider, url):
        custom_id, result = wire.text(dig(line, "custom_id")), dig(line, "result")
        if not custom_id:
            continue
        if dig(result, "type") == "succeeded":
            yield custom_id, wire.encode(result.get("message"))
        elif dig(result, "type") == "errored":
            error = dig(result, "error", "error") or result.get("error")
            yield custom_id, failures.Refusal(failures.status_of(error), wire.encode(error))
        else:
            yield custom_id, wire.text(dig(result, "type"))
