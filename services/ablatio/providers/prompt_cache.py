"""The vendors' prompt caches. The system prompt is marked as one block, so its text can't move."""

import hashlib
import re
from typing import Any

from ablatio.providers.provider import Provider, model_id, provider_of
from ablatio.providers.types import Request

USUAL_MINIMUM = 1024
ANTHROPIC_MINIMUMS = {
    r"haiku-4|opus-4-[56]": 4096,
    r"opus-4-7|3-haiku|3-5-haiku": 2048,
    r"(opus|fable)-5": 512,
}
OPENAI_MODEL = re.compile(r"(?:ft:)?(?:gpt-(\d+)(?:\.(\d+))?|o\d)")
FIRST_GPT_WITH_MARKERS = (5, 6)


def worth_marking(model: str, prompt_tokens: int, uses: int) -> bool:
    """A write costs a quarter more and a read nine tenths less, so a second use repays it."""
    minimum = _minimum_tokens(model)
    return minimum is not None and prompt_tokens >= minimum and uses >= 2


def for_anthropic(request: Request) -> Any:
    """The request's `system`."""
    if not request.cache_prompt:
        return request.system
    return [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]


def for_openai(provider: Provider, request: Request) -> tuple[Any, dict[str, Any]]:
    """The content of the system message, and further parameters of the request."""
    version = _openai_version(provider, request.model)
    if version is None:
        return request.system, {}
    system: Any = request.system
    parameters: dict[str, Any] = {}
    if request.cache_prompt:
        # Requests with one key are routed to the same machines, and so to the same cache.
        digest = hashlib.sha256(request.system.encode(errors="replace"))
        parameters["prompt_cache_key"] = digest.hexdigest()[:32]
    if version >= FIRST_GPT_WITH_MARKERS:
        # Also with no marker: left alone, these models bill a cache write for every request.
        parameters["prompt_cache_options"] = {"mode": "explicit"}
        if request.cache_prompt:
            marker = {"prompt_cache_breakpoint": {"mode": "explicit"}}
            system = [{"type": "text", "text": request.system} | marker]
    return system, parameters


def _minimum_tokens(model: str) -> int | None:
    provider = provider_of(model)
    if provider.settings.kind == "anthropic":
        sizes = (size for name, size in ANTHROPIC_MINIMUMS.items() if re.search(name, model))
        return next(sizes, USUAL_MINIMUM)
    return None if _openai_version(provider, model) is None else USUAL_MINIMUM


def _openai_version(provider: Provider, model: str) -> tuple[int, int] | None:
    """None unless it is OpenAI's own model at OpenAI: others may refuse these parameters."""
    match = OPENAI_MODEL.match(model_id(model)) if provider.vendor == "openai" else None
    return (int(match[1] or 0), int(match[2] or 0)) if match else None
