"""Reads a vendor's refusal: what kind of trouble it is, and what the user can do about it.

The status alone doesn't tell: an empty account is a 400, 402, 403 or 429 depending on the vendor.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ablatio.providers import openai_format, rate_headers, wire
from ablatio.providers.provider import Provider, model_id
from ablatio.providers.types import Dialect, ErrorKind, ProviderError


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Rate-limit messages link to the billing page as well, so the word "billing" proves nothing.
NO_CREDIT = _any_of(
    r"insufficient[_ ](quota|credit|balance|funds)",
    r"spend(ing)?[_ ](limit|cap)|usage[_ ]limit|(hard|monthly)[_ ](limit|quota)",
    r"credit[_ ]balance|(any|no|more|of|available|prepayment) credits|credit limit",
    r"billing[_ ](error|not[_ ]active|is not|account|disabled)|enable billing",
    r"payment[_ ]required|budget[_ ](has been )?exceeded",
)
QUOTA = _any_of("exceeded your current quota")
QUOTA_IS_RATE = _any_of("resource_exhausted", "per.?minute", "retry in")
QUOTA_IS_GONE = _any_of("PerDay", r"limit: 0\b")
BAD_KEY = _any_of(
    r"(invalid|incorrect|wrong|missing|expired|no|valid)[_ -](x-)?(api[_ -]?key|credentials)",
    r"api[_ -]?key[_ ](is |was |has )?(not valid|invalid|expired|missing|not found|revoked)",
    r"authentication[_ ](error|fail)|unauthenticated|unauthorized|invalid (bearer|auth\w*) ",
    r"(organi[sz]ation|account)[_ ](has been |is )?(disabled|deactivated|suspended)",
)
UNKNOWN_MODEL = _any_of(
    r"model[_ ](not[_ ](found|exist|available|supported)|decommissioned)|not_found_error",
    r"(unknown|invalid|unsupported|no such|unexpected|not a valid|not a chat)[_ ]model",
    r"\bmodel\b( \S+)? (does not exist|doesn't exist|(is |was )?not (found|available))",
    r"\bmodel\b( \S+)? has been (decommissioned|deprecated|retired|shut down)",
    r"access to (the )?model|model identifier is invalid|deploymentnotfound",
    r"(only supported in|not supported in the) v1/",
)
OVER_TOKEN_LIMIT = _any_of(
    r"request too large",
    r"(input or output|request's) tokens must be reduced",
    r"(larger|greater) than (your|the)\b.{0,40}\blimit",
)
CONTEXT = _any_of(
    r"context[_ ](length|window|size|limit)|exceed_context|maximum (model|prompt) length",
    r"(prompt|input|request)( is)? too long|input token count|too large for model",
    r"request_too_large|reduce the length",
)
UNSUPPORTED = _any_of(
    r"unsupported|not supported|not support|unrecogni[sz]ed|unknown|unexpected|deprecated",
    r"not (permitted|allowed|accepted|recogni[sz]ed)|extra_forbidden|instead|additional propert",
)
MODERATED = _any_of("flagged", "moderation", "content[_ ](policy|filter)", "usage guidelines")
RATE = _any_of("rate[_ -]?limit", "too many requests", "throttl", "slow_down", "ramp_limit")
KEY_LIKE = re.compile(r"\b(?:sk-|xai-|pa-|gsk_|AIza)[\w*.-]{8,}|[\w-]*\*{3,}[\w-]*")
RETRY_DELAY = re.compile(rb'"retryDelay":\s*"([\d.]+s)"')

WORDING_KEYS = ("error", "message", "detail", "msg", "loc", "metadata", "raw")
CODE_KEYS = ("type", "code", "param", "status", "details", "error_code", "reason")
GEMINI_QUOTA_KEYS = ("violations", "quotaId")
STATUS_OF_NAME = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "insufficient_quota": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
GATEWAY_TIMEOUTS = (408, 499, 502, 504, 520, 524)


@dataclass(frozen=True)
class Refusal:
    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    """With the names in lower case."""


@dataclass(frozen=True)
class Sent:
    """The parameters of the refused request."""

    body: Mapping[str, Any]
    dialect: Dialect


def explain(
    provider: Provider, model: str, refusal: Refusal, sent: Sent | None = None
) -> ProviderError:
    document = wire.decode(refusal.body)
    wording = " ".join(_strings(document, WORDING_KEYS)) or refusal.body.decode(errors="replace")
    codes = " ".join(_strings(document, WORDING_KEYS + CODE_KEYS + GEMINI_QUOTA_KEYS))
    clues = (codes or wording)[:4000]
    kind, advice = _diagnose(provider, model, refusal.status, clues)
    dialect = None
    if sent and refusal.status in (400, 422) and kind is ErrorKind.REJECTED and not advice:
        dialect = _next_dialect(provider, sent, clues)
    if dialect:
        kind, advice = ErrorKind.DIALECT, "It will be asked again in another way."
    delay = RETRY_DELAY.search(refusal.body)
    hint = f"retry in {delay[1].decode()}" if delay else clues
    said = quote(provider, wording) or "no reason given"
    return ProviderError(
        kind,
        f"{model or provider.name}: HTTP {refusal.status}: {said.rstrip('.')}. {advice}".strip(),
        retry_after=rate_headers.retry_after(refusal.headers, hint),
        dialect=dialect,
        maybe_billed=refusal.status in GATEWAY_TIMEOUTS,
        limits=rate_headers.limits(refusal.headers),
        status=refusal.status,
    )


def unreachable(provider: Provider, who: str, detail: str) -> ProviderError:
    return ProviderError(
        ErrorKind.UNREACHABLE,
        f"{who}: can't connect to {provider.base_url} ({detail}). "
        "Check that the server is up and that `base_url` is right.",
    )


def status_of(error: Any) -> int:
    """The status that goes with an error that came without one: in a batch, or under a 200."""
    code = wire.count(wire.dig(error, "code")) or 0
    if 400 <= code < 600:
        return code
    names = (wire.text(wire.dig(error, key)) for key in ("code", "type"))
    return next((STATUS_OF_NAME[name] for name in names if name in STATUS_OF_NAME), 500)


def quote(provider: Provider, words: str) -> str:
    """A server's words, less any key that it echoed, whole or masked."""
    if key := provider.key:
        # A short key, such as "x" for a server that takes any, also occurs inside words.
        pattern = re.escape(key) if len(key) >= 8 else rf"\b{re.escape(key)}\b"
        words = re.sub(pattern, "[key]", words)
    return wire.one_line(KEY_LIKE.sub("[key]", words[:2000]), most=400)


def _diagnose(provider: Provider, model: str, status: int, clues: str) -> tuple[ErrorKind, str]:
    refused = status < 500
    if status == 402 or (refused and _out_of_money(clues)):
        return ErrorKind.NO_CREDIT, "Add credit or raise the account's limit, then resume."
    if status in (413, 429) and OVER_TOKEN_LIMIT.search(clues):
        return ErrorKind.REJECTED, (
            "The request is too large for the account's limits. "
            "Lower `max_tokens`, shorten the input or ask the provider for a higher limit."
        )
    if status == 429 or (status in (400, 403) and RATE.search(clues)):
        return ErrorKind.THROTTLED, ""
    if status == 413 or (status in (400, 422, 500) and CONTEXT.search(clues)):
        return ErrorKind.REJECTED, (
            "The request is too long for the model. "
            "Shorten the prompt, set `max_input_chars` or lower `max_tokens`."
        )
    if status == 403 and MODERATED.search(clues):
        return ErrorKind.REJECTED, ""
    if status in (404, 405, 410) or (refused and UNKNOWN_MODEL.search(clues)):
        name = f"the name {model_id(model)!r}, that the key may use it, and " if model else ""
        return (
            ErrorKind.UNKNOWN_MODEL,
            f"Check {name}that {provider.base_url} is the API's base URL.",
        )
    if status in (401, 403, 407) or (refused and BAD_KEY.search(clues)):
        if variable := provider.settings.api_key_env:
            return ErrorKind.BAD_KEY, f"Check the key in {variable} and what it may do."
        return ErrorKind.BAD_KEY, f"Set `api_key_env` under [providers.{provider.name}]."
    if not refused or status in (408, 409, 423, 424, 425, 498, 499):
        return ErrorKind.TRANSIENT, ""
    return ErrorKind.REJECTED, ""


def _out_of_money(clues: str) -> bool:
    if NO_CREDIT.search(clues):
        return True
    # Gemini words its limits per minute just as OpenAI words an empty account.
    return bool(
        QUOTA.search(clues) and (QUOTA_IS_GONE.search(clues) or not QUOTA_IS_RATE.search(clues))
    )


def _next_dialect(provider: Provider, sent: Sent, clues: str) -> Dialect | None:
    """Each change is made once and never undone, so no dialect is tried twice."""
    body, dialect, words = sent.body, sent.dialect, clues.lower()
    if "temperature" in body and ("temperature" in words or "anthropic-version" in words):
        return replace(dialect, drop_temperature=True)
    if not UNSUPPORTED.search(words) or provider.settings.kind != "openai":
        return None
    if "tools" in body and "reasoning_effort" in words and not dialect.tools_without_reasoning:
        return replace(dialect, tools_without_reasoning=True)
    named = any(name in words for name in openai_format.TOKEN_PARAMETERS)
    if named and not dialect.other_token_parameter:
        return replace(dialect, other_token_parameter=True)
    return None


def _strings(value: Any, keys: tuple[str, ...], depth: int = 8) -> Iterator[str]:
    """The texts under these keys. Other keys may echo the request, whose words would mislead."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list) and depth:
        for item in value:
            yield from _strings(item, keys, depth - 1)
    elif isinstance(value, dict) and depth:
        for key in keys:
            yield from _strings(value.get(key), keys, depth - 1)
