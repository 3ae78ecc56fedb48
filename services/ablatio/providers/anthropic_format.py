"""Anthropic's Messages format."""

from typing import Any

from ablatio.method.prompt.request import ToolCall
from ablatio.providers import prompt_cache, wire
from ablatio.providers.provider import Provider, model_id
from ablatio.providers.types import Dialect, FinishReason, Request, Response, Usage
from ablatio.providers.wire import dig

PATH = "/v1/messages"
LAST_VERSION_WITH_TEMPERATURE = "2023-06-01"
UNFINISHED = (
    "max_tokens",
    "model_context_window_exceeded",
    "pause_turn",
    "schema_enforcement_failed",
)


def body(provider: Provider, request: Request, dialect: Dialect) -> dict[str, Any]:
    document: dict[str, Any] = {
        "model": model_id(request.model),
        "max_tokens": request.max_tokens,
        "messages": [{"role": turn.role, "content": turn.content} for turn in request.messages],
    }
    if request.system.strip():  # a blank one is refused
        document["system"] = prompt_cache.for_anthropic(request)
    if request.temperature is not None and not dialect.drop_temperature:
        document["temperature"] = request.temperature
    if request.tools:
        document["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    return document


def headers(body: dict[str, Any]) -> dict[str, str]:
    return {"anthropic-version": LAST_VERSION_WITH_TEMPERATURE} if "temperature" in body else {}


def reply(provider: Provider, document: Any, raw: bytes) -> Response:
    content, reason = dig(document, "content"), dig(document, "stop_reason")

    def blocks(*kinds: str) -> list[Any]:
        return [block for block in wire.items(content) if dig(block, "type") in kinds]

    tool_calls = tuple(
        ToolCall(wire.text(block.get("name")), wire.json_text(block.get("input")))
        for block in blocks("tool_use")
    )
    finish: FinishReason
    if reason in UNFINISHED:
        finish = "length"
    elif reason == "refusal":
        finish = "refusal"
    elif tool_calls:
        finish = "tool_calls"
    elif blocks("text") or (reason and isinstance(content, list)):
        finish = "stop"
    else:
        raise wire.Garbled("the reply holds no answer")
    thinking = blocks("thinking", "redacted_thinking")
    return Response(
        raw=raw,
        text="".join(wire.text(block.get("text")) for block in blocks("text")),
        finish_reason=finish,
        usage=_usage(dig(document, "usage")),
        model_version=wire.one_line(dig(document, "model")) or None,
        tool_calls=tool_calls,
        reasoning="\n\n".join(filter(None, (wire.text(b.get("thinking")) for b in thinking))),
        thinking_blocks=len(thinking),
    )


def _usage(usage: Any) -> Usage | None:
    def tokens(*path: str) -> int:
        return wire.count(dig(usage, *path)) or 0

    cached, written = tokens("cache_read_input_tokens"), tokens("cache_creation_input_tokens")
    prompt, output = tokens("input_tokens") + cached + written, tokens("output_tokens")
    if wire.count(dig(usage, "input_tokens")) is None or not prompt + output:
        return None
    thinking = min(tokens("output_tokens_details", "thinking_tokens"), output)
    return Usage(prompt, cached, written, output, thinking)
