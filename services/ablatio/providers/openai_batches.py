"""OpenAI's Batch API: a file of requests goes up, and files of answers and errors come down."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from ablatio.providers import failures, sdk, wire
from ablatio.providers.provider import Provider
from ablatio.providers.wire import dig

PATH = "/batches"
CURSOR = "after"
ENDPOINT = "/v1/chat/completions"
ENDED = ("completed", "failed", "expired", "cancelled")
QUEUE_IS_FULL = "token_limit_exceeded"


def submit(provider: Provider, token: str, bodies: Mapping[str, Any]) -> dict[str, Any]:
    lines = b"".join(
        wire.encode({"custom_id": id, "method": "POST", "url": ENDPOINT, "body": body}) + b"\n"
        for id, body in bodies.items()
    )
    upload = sdk.client(provider).files.create(file=("ablatio.jsonl", lines), purpose="batch")
    batch = {
        "input_file_id": upload.id,
        "endpoint": ENDPOINT,
        "completion_window": "24h",
        "metadata": {"ablatio": token},
    }
    return sdk.document(sdk.post(provider, PATH, wire.encode(batch)))


def created_at(batch: Any) -> float:
    return float(batch["created_at"])


def may_be(batch: Any, token: str, count: int) -> bool:
    return bool(dig(batch, "metadata", "ablatio") == token)


def has_ended(batch: Any) -> bool:
    return batch.get("status") in ENDED


def outcomes(
    provider: Provider, batch: Any
) -> Iterator[tuple[str | None, bytes | failures.Refusal | str]]:
    """What has no custom id is about the batch as a whole."""
    for file_id in filter(None, (batch.get("output_file_id"), batch.get("error_file_id"))):
        for line in sdk.json_lines(provider, f"/files/{quote(file_id, safe='')}/content"):
            if custom_id := wire.text(dig(line, "custom_id")):
                yield custom_id, _outcome(line)
    if batch.get("status") == "failed":
        errors = wire.items(dig(batch, "errors", "data"))[:1]
        if not errors:
            yield None, "the batch failed"
        else:
            status = 429 if dig(errors[0], "code") == QUEUE_IS_FULL else 400
            yield None, failures.Refusal(status, wire.encode(errors))


def _outcome(line: Any) -> bytes | failures.Refusal | str:
    status, body = wire.count(dig(line, "response", "status_code")), dig(line, "response", "body")
    if body is not None:
        raw = wire.encode(body)
        return failures.Refusal(status, raw) if status and status >= 400 else raw
    error = line.get("error")
    if dig(error, "code") in ("batch_expired", "batch_cancelled"):
        return str(error["code"]).removeprefix("batch_")
    return failures.Refusal(failures.status_of(error), wire.encode(error))
