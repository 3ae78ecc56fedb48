"""Sends one request and waits for its response, whoever serves the model."""

from contextlib import suppress
from dataclasses import replace

from ablatio.errors import AblatioError, BadInput
from ablatio.method.prompt.request import AnyRequest, Request
from ablatio.providers import rate_headers
from ablatio.providers.adapters.adapter import Sent
from ablatio.providers.provider import provider_of
from ablatio.providers.types import Dialect, ErrorKind, ProviderError, Response, Usage


def send(request: AnyRequest, dialect: Dialect, cache_prompt: bool = False) -> Response:
    """Makes one HTTP request, with no retry, and raises only ProviderError.

    `cache_prompt` marks the system prompt for the provider's cache.
    """
    try:
        provider = provider_of(request.model)
    except BadInput as error:
        raise ProviderError(ErrorKind.UNKNOWN_MODEL, str(error)) from None
    encoded = provider.encode(request, dialect, cache_prompt)
    sent = Sent(encoded.body, dialect)
    with provider.errors(sent):
        received = provider.host.post(encoded)
        response = provider.decode(received, sent)
    if (check := provider.host.vendor.check_response) and isinstance(request, Request):
        check(request, response)
    return replace(response, limits=rate_headers.limits(received.headers))


def warm_up(model: str) -> None:
    """Imports the SDK and builds the client, with no request. Errors wait for the first call."""
    with suppress(AblatioError):
        provider = provider_of(model)
        with provider.errors():
            provider.host.warm_up()


def limited_tokens(model: str, usage: Usage) -> int:
    """The tokens of a call that count against the provider's rate limit."""
    total = usage.input_tokens + usage.output_tokens
    if provider_of(model).capabilities.cache_reads_are_limited:
        return total
    return total - usage.cached_input_tokens
