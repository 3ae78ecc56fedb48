"""The vendors' batch APIs: half the price, and answers within a day, in any order."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import quote

from ablatio.method.prompt import request as values
from ablatio.providers import anthropic_batches, chat, failures, openai_batches, sdk, wire
from ablatio.providers.provider import Provider, provider_of
from ablatio.providers.types import Dialect, ErrorKind, ProviderError, Request, Response, older

MAX_REQUESTS = 50_000
MAX_BYTES = 100_000_000
"""Of text in one batch: half the lower of the vendors' limits, to leave room for JSON."""

APIS = {"anthropic": anthropic_batches, "openai": openai_batches}
CLOCK_SKEW_SECONDS = 60


def supports(model: str) -> bool:
    """An endpoint of unknown make is taken to have batches until it says otherwise."""
    provider = provider_of(model)
    kind = provider.settings.kind
    return kind in APIS and provider.vendor in (kind, None)


def submit(
    model: str, token: str, requests: Mapping[str, values.Request | Request], dialect: Dialect
) -> str:
    """Returns the batch's id. `requests` is keyed by custom id, and `token` names the batch.

    After a ProviderError with `maybe_billed` the batch may exist: `find` it before trying again.
    """
    provider = provider_of(model)
    if not supports(model):
        raise _no_batches(provider)
    format = chat.FORMATS[provider.settings.kind]
    bodies = {
        custom_id: format.body(provider, older(request, False), dialect)
        for custom_id, request in requests.items()
    }
    try:
        with sdk.translated(provider, model, failures.Sent(next(iter(bodies.values())), dialect)):
            batch_id = wire.one_line(_api(provider).submit(provider, token, bodies).get("id"))
            if not batch_id:
                raise wire.Garbled("the reply names no batch")
    except ProviderError as error:
        if error.status in (404, 405, 501):
            raise _no_batches(provider) from None
        # A server can fail after it has made the batch.
        error.maybe_billed |= error.kind is ErrorKind.TRANSIENT
        raise
    return batch_id


def find(model: str, token: str, since: datetime, count: int, known: Collection[str]) -> str | None:
    """The batch that was submitted at or after `since` by a worker that never recorded its id."""
    provider = provider_of(model)
    api, earliest = _api(provider), since.timestamp() - CLOCK_SKEW_SECONDS
    found = []
    with sdk.translated(provider, model):
        for batch in _newest_first(provider):
            if api.created_at(batch) < earliest:
                break
            if batch["id"] not in known and api.may_be(batch, token, count):
                found.append(batch)
    # Of several, ours is the first that was made after the submission began.
    start = since.timestamp()
    found.sort(
        key=lambda batch: (api.created_at(batch) < start, abs(api.created_at(batch) - start))
    )
    return str(found[0]["id"]) if found else None


def poll(model: str, batch_id: str) -> bool:
    """Whether the batch has ended, for good or ill."""
    provider = provider_of(model)
    with sdk.translated(provider, model):
        return bool(_api(provider).has_ended(_batch(provider, batch_id)))


def results(
    model: str, batch_id: str, dialect: Dialect
) -> Iterator[tuple[str, Response | ProviderError]]:
    """Each custom id of an ended batch, with its answer or why it has none.

    The error that is raised has `whole_batch` if the batch failed as a whole. After any other, the
    answers are still with the provider, and paid for: ask again.
    """
    provider = provider_of(model)
    # The requests are not at hand. A refusal that names one of these shows that it was sent.
    parameters = {"tools": True} | ({} if dialect.drop_temperature else {"temperature": True})
    sent = failures.Sent(parameters, dialect)
    with sdk.translated(provider, model):
        for custom_id, outcome in _api(provider).outcomes(provider, _batch(provider, batch_id)):
            result = _read(provider, model, outcome, sent)
            if custom_id is not None:
                yield custom_id, result
            elif isinstance(result, ProviderError):
                raise replace(result, whole_batch=True)


def cancel(model: str, batch_id: str) -> None:
    """Answers that are already made stay in the results. An ended batch is left as it is."""
    provider = provider_of(model)
    try:
        with sdk.translated(provider, model):
            sdk.post(provider, f"{_api(provider).PATH}/{quote(batch_id, safe='')}/cancel", b"{}")
    except ProviderError:
        if not poll(model, batch_id):
            raise


def _read(
    provider: Provider, model: str, outcome: bytes | failures.Refusal | str, sent: failures.Sent
) -> Response | ProviderError:
    """An outcome is a reply's body, a refusal, or why the request was never run."""
    if isinstance(outcome, str):
        why = failures.quote(provider, outcome)
        return ProviderError(ErrorKind.TRANSIENT, f"{model}: not run in its batch: {why}.")
    if isinstance(outcome, failures.Refusal):
        return failures.explain(provider, model, outcome, sent)
    try:
        return chat.read_reply(provider, model, outcome, sent, {})
    except ProviderError as error:
        return error


def _api(provider: Provider) -> Any:
    return APIS[provider.settings.kind]


def _batch(provider: Provider, batch_id: str) -> Any:
    return sdk.get(provider, f"{_api(provider).PATH}/{quote(batch_id, safe='')}")


def _newest_first(provider: Provider) -> Iterator[Any]:
    api, query = _api(provider), {"limit": 100}
    while True:
        page = sdk.get(provider, api.PATH, params=query)
        yield from page["data"]
        if not (page["data"] and page.get("has_more")):
            return
        query[api.CURSOR] = page["data"][-1]["id"]


def _no_batches(provider: Provider) -> ProviderError:
    return ProviderError(
        ErrorKind.UNKNOWN_MODEL,
        f"{provider.name} has no batch API at {provider.base_url}. Set `batch: false`.",
    )
