"""Sends one request and waits for its response, whoever serves the model."""

from contextlib import suppress

from ablatio.errors import BadInput
from ablatio.method.prompt.request import AnyRequest, EmbeddingRequest
from ablatio.providers import chat, failures, rate_headers, wire
from ablatio.providers.provider import model_id, provider_of
from ablatio.providers.types import Dialect, ErrorKind, ProviderError, Response, Usage, older


def send(request: AnyRequest, dialect: Dialect, cache_prompt: bool = False) -> Response:
    """Makes one HTTP request, with no retry, and raises only ProviderError.

    `cache_prompt` marks the system prompt for the provider's cache.
    """
    if isinstance(request, EmbeddingRequest):
        return _embed(request)
    return chat.complete(older(request, cache_prompt), dialect)


def warm_up(model: str) -> None:
    """Imports the SDK and builds the client, with no request. Errors wait for the first call."""
    with suppress(BadInput):
        if provider_of(model).settings.kind == "voyage":
            import voyageai  # noqa: F401
    chat.warm_up(model)


def limited_tokens(model: str, usage: Usage) -> int:
    """The tokens of a call that count against the provider's rate limit."""
    free = usage.cached_input_tokens if provider_of(model).settings.kind == "anthropic" else 0
    return usage.input_tokens + usage.output_tokens - free


def _embed(request: EmbeddingRequest) -> Response:
    from voyageai.api_resources.api_requestor import APIRequestor
    from voyageai.error import APIConnectionError

    from ablatio.providers.adapters.voyage_embeddings import read_vectors

    model, name = request.model, model_id(request.model)
    try:
        provider = provider_of(model)
    except BadInput as error:
        raise ProviderError(ErrorKind.UNKNOWN_MODEL, str(error)) from None
    key, url = provider.require_key(), provider.settings.base_url and provider.base_url
    body = {"input": request.texts, "model": name, "truncation": False, "encoding_format": "base64"}
    try:
        response = APIRequestor(key, url).request_raw(  # type: ignore[no-untyped-call]
            "post",
            "/embeddings",
            params=body,
            supplied_headers={"X-Voyage-Model": name},
            request_timeout=provider.settings.timeout_seconds,
        )
    except Exception as error:
        detail = failures.quote(provider, str(error))
        if isinstance(error, APIConnectionError):
            raise failures.unreachable(provider, model, detail) from None
        raise ProviderError(ErrorKind.TRANSIENT, f"{model}: {detail}.", maybe_billed=True) from None
    headers = {name.lower(): value for name, value in response.headers.items()}
    if response.status_code >= 400:
        refusal = failures.Refusal(response.status_code, response.content, headers)
        raise failures.explain(provider, model, refusal)
    document = wire.decode(response.content)
    try:
        read_vectors(document, len(request.texts))
    except wire.Garbled as fault:
        raise ProviderError(ErrorKind.TRANSIENT, f"{model}: {fault}.", maybe_billed=True) from None
    tokens = wire.count(wire.dig(document, "usage", "total_tokens"))
    usage = Usage(input_tokens=tokens) if tokens else None
    version = wire.one_line(wire.dig(document, "model")) or None
    return Response(
        response.content, "", "stop", usage, version, limits=rate_headers.limits(headers)
    )
