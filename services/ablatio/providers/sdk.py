"""Requests through the `anthropic` and `openai` SDKs, whose errors all end here.

Bodies go in and come out as bytes. That spares the SDKs' typed conversions, which cost more than
the request itself, and keeps each reply as it came.
"""

import importlib
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import httpx2

from ablatio.providers import failures, wire
from ablatio.providers.connections import Connections
from ablatio.providers.provider import Provider
from ablatio.providers.types import ErrorKind, ProviderError

CONNECT_SECONDS = 10.0
NOTHING_SENT = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
    httpx2.UnsupportedProtocol,
)

_building = threading.Lock()


def client(provider: Provider) -> Any:
    """An `anthropic.Anthropic` or an `openai.OpenAI`."""
    settings, key = provider.settings, provider.require_key()
    own = provider.built_in and provider.name == settings.kind
    with _building:
        return _client(settings.kind, provider.base_url, key, settings.timeout_seconds, own)


@cache
def _client(kind: str, base_url: str, key: str, seconds: float, reads_environment: bool) -> Any:
    sdk = importlib.import_module(kind)
    headers: dict[str, Any] = {}
    if not reads_environment:
        # The SDKs add headers from the environment, which are meant for their own vendor alone.
        lines = os.environ.get(f"{kind.upper()}_CUSTOM_HEADERS", "").splitlines()
        names = ["OpenAI-Organization", "OpenAI-Project", *(x.partition(":")[0] for x in lines)]
        headers = {name.strip(): sdk.Omit() for name in names} | {"Authorization": f"Bearer {key}"}
    return (sdk.Anthropic if kind == "anthropic" else sdk.OpenAI)(
        api_key=key,
        base_url=base_url,
        max_retries=0,
        timeout=httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
        default_headers=headers,
        http_client=httpx2.Client(transport=Connections(base_url), follow_redirects=True),
    )


def post(
    provider: Provider, path: str, body: bytes, headers: Mapping[str, str] | None = None
) -> httpx2.Response:
    response: httpx2.Response = client(provider).post(
        provider.base_url + path,
        cast_to=httpx2.Response,
        content=body,
        options={"headers": headers or {}},
    )
    return response


def get(provider: Provider, path: str, **options: Any) -> Any:
    """A JSON object."""
    return document(client(provider).get(path, cast_to=httpx2.Response, options=options))


def json_lines(provider: Provider, path: str) -> Iterator[Any]:
    """A download, one line in memory at a time."""
    response = client(provider).get(path, cast_to=httpx2.Response, stream=True)
    with closing(response):
        # Not `iter_lines`, which also breaks at U+2028 and its kin, inside a model's text.
        rest = b""
        for chunk in response.iter_bytes():
            *lines, rest = (rest + chunk).split(b"\n")
            yield from map(wire.decode, lines)
        yield wire.decode(rest)


def document(response: httpx2.Response) -> dict[str, Any]:
    found = wire.decode(response.content)
    if not isinstance(found, dict):
        raise wire.Garbled("the reply is not a JSON object")
    return found


@contextmanager
def translated(provider: Provider, model: str, sent: failures.Sent | None = None) -> Iterator[None]:
    """Turns whatever the SDK raises into a ProviderError, with no link to the request's headers."""
    try:
        yield
    except ProviderError:
        raise
    except Exception as error:
        raise _translate(provider, model, sent, error) from None


def _translate(
    provider: Provider, model: str, sent: failures.Sent | None, error: Exception
) -> ProviderError:
    response = getattr(error, "response", None)
    if isinstance(response, httpx2.Response) and not response.is_success:
        refusal = failures.Refusal(response.status_code, response.content, response.headers)
        return failures.explain(provider, model, refusal, sent)
    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
    who = model or provider.name
    detail = failures.quote(provider, str(cause)) or type(cause).__name__
    if isinstance(cause, NOTHING_SENT):
        return failures.unreachable(provider, who, detail)
    if isinstance(cause, httpx2.TimeoutException):
        detail = (
            f"no answer within {provider.settings.timeout_seconds:g} s. "
            f"If it needs longer, raise `timeout_seconds` under [providers.{provider.name}]"
        )
    return ProviderError(ErrorKind.TRANSIENT, f"{who}: {detail.rstrip('.')}.", maybe_billed=True)
