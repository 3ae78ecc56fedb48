"""The requests and replies of the loopback vendor, and their form on each vendor's wire."""

import json
import math
import re
import time
from dataclasses import dataclass, field
from typing import NamedTuple

ANTHROPIC_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
ANTHROPIC_STOPS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


class HttpRequest(NamedTuple):
    time: float
    method: str
    path: str
    headers: dict


@dataclass(frozen=True)
class Tokens:
    """`input` includes `cached` and `written`, and `output` includes `reasoning`."""

    input: int
    output: int
    cached: int = 0
    written: int = 0
    reasoning: int = 0


@dataclass(frozen=True)
class Answer:
    text: str | None = ""
    tool_calls: tuple = ()
    """Pairs of a name and a dict of arguments."""
    finish: str | None = None
    """`stop`, `length`, `tool_calls`, `refusal`, or a vendor's own word."""
    reasoning: str = ""
    usage: Tokens | None = None
    """Counted from the texts when left out."""
    version: str | None = None
    delay: float = 0.0
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """An error in the vendor's format or, with `body`, any reply at all. It is never billed."""

    status: int
    message: str = "Something went wrong."
    code: str | None = None
    body: bytes | dict | list | None = None
    headers: dict = field(default_factory=dict)
    delay: float = 0.0


class Call:
    """One chat request. Whatever its format, `model`, `system` ("" if none), `messages` (dicts of
    role and text), `user` (the last message), `tools` (names), `max_tokens` and `temperature` read
    the same. `time` is on the wall clock; `batch` is a batch's id, or None for a live call."""

    def __init__(self, format, body, headers, batch=None):
        self.format, self.body, self.headers, self.batch = format, body, headers, batch
        self.time = time.time()
        self.status = self.tokens = None
        self.model = body.get("model")
        self.max_tokens = body.get("max_tokens") or body.get("max_completion_tokens")
        self.temperature = body.get("temperature")
        self.tools = [tool.get("function", tool)["name"] for tool in body.get("tools", [])]
        turns = body.get("messages", [])
        system = body.get("system", "")
        if turns and turns[0]["role"] in ("system", "developer"):
            system, turns = turns[0]["content"], turns[1:]
        self.system = _text(system)
        self.messages = [{"role": t["role"], "content": _text(t.get("content"))} for t in turns]
        self.user = self.messages[-1]["content"] if turns else ""
        self.marked = isinstance(system, list) and bool(
            {"cache_control", "prompt_cache_breakpoint"} & set(system[-1])
        )

    def __repr__(self):
        return f"Call({self.model!r}, {self.system[:40]!r}, {self.user[:40]!r}, {self.status})"

    @property
    def whole_text(self):
        return self._preamble + "".join(message["content"] for message in self.messages)

    @property
    def cache_prefix(self):
        """Up to the marker. With none, newer OpenAI models cache the whole request by default."""
        if self.marked:
            return self._preamble
        explicit = self.body.get("prompt_cache_options", {}).get("mode") == "explicit"
        implicit = self.format == "openai" and re.match(r"gpt-(5\.6|6)", self.model)
        return self.whole_text if implicit and not explicit else ""

    @property
    def _preamble(self):
        return (json.dumps(self.body["tools"]) if self.tools else "") + self.system


def _text(content):
    """Of a message or a tool's result. A tool call has none."""
    if isinstance(content, list):
        return "".join(_text(part.get("text", part.get("content"))) for part in content)
    return content or ""


def count_tokens(text):
    return math.ceil(len(text) / 4)


def headers_of(request):
    return {name.lower(): value for name, value in request.headers.items()}


def format_of(request):
    if request.path.endswith("/embeddings"):
        return "voyage"
    return "anthropic" if "anthropic-version" in request.headers else "openai"


def invalid(call):
    """What the vendor refuses for every model."""
    check_turns = _anthropic_turn_fault if call.format == "anthropic" else _openai_turn_fault
    if fault := check_turns(call.body.get("messages", [])):
        return Failure(400, fault)
    if call.format != "anthropic":
        return None
    if "temperature" in call.body and call.headers["anthropic-version"] != "2023-06-01":
        return Failure(400, "temperature: Extra inputs are not permitted")
    if "system" in call.body and not call.system.strip():
        return Failure(400, "system: text content blocks must contain non-whitespace text")
    return None if "max_tokens" in call.body else Failure(400, "max_tokens: Field required")


def _anthropic_turn_fault(turns):
    awaited = []
    for turn in turns:
        blocks = turn["content"] if isinstance(turn["content"], list) else []
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id", "") for block in blocks[: len(awaited)]]
        if not sorted(awaited) == sorted(results) == sorted(leading):
            return "Each tool_use needs a tool_result at the start of the next message."
        if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            return "messages: text content blocks must contain non-whitespace text"
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
    return "The last tool_use has no tool_result." if awaited else None


def _openai_turn_fault(turns):
    awaited = set()
    for turn in turns:
        if turn["role"] == "tool":
            if turn["tool_call_id"] not in awaited:
                return "A message with role 'tool' must answer a preceding tool call."
            awaited.remove(turn["tool_call_id"])
        elif awaited:
            break
        else:
            awaited = {call["id"] for call in turn.get("tool_calls", [])}
    return "A message with 'tool_calls' must be followed by their results." if awaited else None


def invalid_embedding_input(texts):
    """Voyage's limits, with every byte a token, as at worst it is."""
    sizes = [len(text.encode()) for text in texts]
    if not texts or "" in texts:
        return Failure(400, "Input cannot contain empty strings or empty lists.")
    if len(texts) > 1000 or max(sizes) > 32_000 or sum(sizes) > 320_000:
        return Failure(400, "The batch has too many texts or too many tokens.")
    return None


def error_body(format, failure):
    if failure.body is not None:
        return failure.body
    if format == "voyage":
        return {"detail": failure.message}
    if format == "anthropic":
        error = {"type": ANTHROPIC_ERRORS.get(failure.status, "api_error")}
        details = {"details": {"error_code": failure.code}} if failure.code else {}
        return {"type": "error", "error": error | {"message": failure.message} | details}
    kind = "invalid_request_error" if failure.status < 500 else "server_error"
    return {"error": {"message": failure.message, "type": kind, "code": failure.code}}


def reply_body(call, answer):
    finish = answer.finish or ("tool_calls" if answer.tool_calls else "stop")
    write = _anthropic_reply if call.format == "anthropic" else _openai_reply
    return {"id": "reply", "model": answer.version or call.model} | write(
        answer, finish, call.tokens
    )


def _anthropic_reply(answer, finish, tokens):
    content = []
    if answer.reasoning:
        content.append({"type": "thinking", "thinking": answer.reasoning, "signature": "signed"})
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    for name, arguments in answer.tool_calls:
        content.append({"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments})
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": ANTHROPIC_STOPS.get(finish, finish),
        "usage": {
            "input_tokens": tokens.input - tokens.cached - tokens.written,
            "cache_read_input_tokens": tokens.cached,
            "cache_creation_input_tokens": tokens.written,
            "output_tokens": tokens.output,
            "output_tokens_details": {"thinking_tokens": tokens.reasoning},
        },
    }


def _openai_reply(answer, finish, tokens):
    message = {"role": "assistant", "content": answer.text}
    if finish == "refusal":
        message, finish = message | {"content": None, "refusal": answer.text or "No."}, "stop"
    if answer.reasoning:
        message["reasoning_content"] = answer.reasoning
    if answer.tool_calls:
        message["tool_calls"] = [
            {
                "id": "call_1",
                "type": "function",
                "function": {"name": n, "arguments": json.dumps(a)},
            }
            for n, a in answer.tool_calls
        ]
    return {
        "object": "chat.completion",
        "created": int(time.time()),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
            "prompt_tokens_details": {
                "cached_tokens": tokens.cached,
                "cache_write_tokens": tokens.written,
            },
            "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
        },
    }
