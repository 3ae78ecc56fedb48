"""Superseded by `live`."""

from contextlib import suppress
from dataclasses import asdict, replace

from ablatio.errors import AblatioError, BadInput
from ablatio.method.prompt.tokens import estimate_tokens
from ablatio.providers import anthropic_format, failures, openai_format, rate_headers, sdk, wire
from ablatio.providers.provider import Provider, model_id, provider_of
from ablatio.providers.types import Dialect, ErrorKind, ProviderError, Request, Response, Usage

FORMATS = {"anthropic": anthropic_format, "openai": openai_format}
LOCAL_PUBLISHER = "huggingfacetb/"
OLLAMA_CONTEXTS = [2**power for power in range(11, 19)]


def complete(request: Request, dialect: Dialect) -> Response:
    """Makes one HTTP request and raises only ProviderError."""
    provider = _chat_provider(request.model)
    if provider.settings.kind == "local":
        return _complete_locally(request)
    format = FORMATS[provider.settings.kind]
    body = format.body(provider, request, dialect)
    sent = failures.Sent(body, dialect)
    with sdk.translated(provider, request.model, sent):
        response = sdk.post(provider, format.PATH, wire.encode(body), format.headers(body))
        headers = dict(response.headers.items())
        reply = read_reply(provider, request.model, response.content, sent, headers)
    if provider.vendor == "ollama":
        _refuse_shortened_prompt(request, reply)
    return replace(reply, limits=rate_headers.limits(headers))


def warm_up(model: str) -> None:
    """Imports the SDK and builds the client, with no request. Trouble waits for the first call."""
    with suppress(ProviderError):
        provider = _chat_provider(model)
        if provider.settings.kind != "local":
            with sdk.translated(provider, model):
                sdk.client(provider)


def read_reply(
    provider: Provider, model: str, raw: bytes, sent: failures.Sent, headers: dict[str, str]
) -> Response:
    """Reads a body that came with status 200, which doesn't make it an answer."""
    document = wire.decode(raw)
    try:
        reply: Response = FORMATS[provider.settings.kind].reply(provider, document, raw)
    except wire.Garbled as garbled:
        if error := wire.dig(document, "error"):
            refusal = failures.Refusal(failures.status_of(error), raw, headers)
            raise failures.explain(provider, model, refusal, sent) from None
        fault = garbled if document else f"the reply from {provider.base_url} is not JSON"
        start = failures.quote(provider, raw[:2000].decode(errors="replace"))[:200]
        message = f"{model}: {fault}: {start or 'it is empty'}"
        raise ProviderError(ErrorKind.TRANSIENT, message, maybe_billed=True) from None
    return reply


def _chat_provider(model: str) -> Provider:
    try:
        provider = provider_of(model)
    except BadInput as error:
        raise ProviderError(ErrorKind.UNKNOWN_MODEL, str(error)) from None
    if provider.settings.kind == "voyage":
        message = f"{model}: {provider.name} makes embeddings and has no chat models."
        raise ProviderError(ErrorKind.UNKNOWN_MODEL, message)
    return provider


def _complete_locally(request: Request) -> Response:
    from ablatio.embedded.models import chat as local

    def plain(name: str) -> str:
        return name.lower().removeprefix(LOCAL_PUBLISHER)

    if plain(model_id(request.model)) != plain(local.MODEL):
        message = f"There is no model {request.model}. The local model is local/{local.MODEL}."
        raise ProviderError(ErrorKind.UNKNOWN_MODEL, message)
    if request.tools:
        message = f"{request.model} can't call tools. Drop `tools` or choose another model."
        raise ProviderError(ErrorKind.REJECTED, message)
    try:
        answer = local.complete(
            request.system, request.messages, request.max_tokens, request.temperature
        )
    except BadInput as error:
        raise ProviderError(ErrorKind.REJECTED, str(error)) from None
    except AblatioError as error:
        raise ProviderError(ErrorKind.UNREACHABLE, str(error)) from None
    except Exception as error:
        raise ProviderError(ErrorKind.TRANSIENT, f"The local model failed: {error!r}") from error
    return Response(
        raw=wire.encode(asdict(answer)),
        text=answer.text,
        finish_reason="length" if answer.cut_off else "stop",
        usage=Usage(input_tokens=answer.input_tokens, output_tokens=answer.output_tokens),
        model_version=answer.model_version,
    )


def _refuse_shortened_prompt(request: Request, reply: Response) -> None:
    """Ollama drops what doesn't fit its context, the system prompt first, and reports success.

    Its token count gives that away: it is fewer than the words sent, or just fills a context.
    """
    sent = "\n".join([request.system, *(message.content for message in request.messages)])
    expected = estimate_tokens(sent)
    if reply.usage is None or expected < OLLAMA_CONTEXTS[0] * 3 // 4:
        return
    read = reply.usage.input_tokens
    filled = any(abs(read - size) <= 4 for size in OLLAMA_CONTEXTS) and expected > read * 3 // 4
    if filled or read < max(len(sent.split()), expected // 8):
        raise ProviderError(
            ErrorKind.REJECTED,
            f"{request.model} read only {read:,} tokens of a request of about {expected:,}, so it "
            "can't have seen the whole prompt. Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH.",
        )
