"""From a claimed row to a provider's request, and from the reply to what is stored."""

import threading
from functools import lru_cache

from ablatio.errors import NotFound
from ablatio.method.experiment import Experiment
from ablatio.providers import prices
from ablatio.providers.types import Dialect, Request, Response, Usage
from ablatio.store import outputs, statuses
from ablatio.store.answers import StoredReply
from ablatio.store.claims import ClaimedCall
from ablatio_workers.writing import persistently

_loading = threading.Lock()
"""The calls of a condition arrive together. One loads its prompt, and the rest find it cached."""


@lru_cache(maxsize=64)
def experiment(analysis_id: str) -> Experiment:
    """Rescoring changes the rules but never a request, so this can't go stale here."""
    return persistently(statuses.experiment, analysis_id)


def request_for(claim: ClaimedCall) -> Request:
    with _loading:
        whole = experiment(claim.analysis_id)
        system = _system_prompt(claim.analysis_id, claim.model, claim.condition_id)
    return Request(
        model=claim.model,
        system=system,
        messages=whole.messages(claim.scenario),
        tools=whole.spec.tools,
        max_tokens=whole.spec.max_tokens,
        temperature=whole.spec.temperature,
        cache_prompt=claim.cache_prompt,
    )


def answer_from(
    claim: ClaimedCall,
    temperature: float | None,
    dialect: Dialect,
    reply: Response,
    seconds: float | None,
) -> StoredReply:
    """`seconds` is None for a reply from a batch."""
    cost = prices.cost(claim.model, reply.usage, batch=seconds is None) if reply.usage else None
    return StoredReply(
        call_id=claim.call_id,
        model=claim.model,
        raw=reply.raw,
        text=reply.text,
        reasoning=reply.reasoning,
        thinking_blocks=reply.thinking_blocks,
        tool_calls=reply.tool_calls,
        finish_reason=reply.finish_reason,
        model_version=reply.model_version,
        temperature=None if dialect.drop_temperature else temperature,
        tokens=vars(reply.usage or Usage()),
        cost_usd=cost,
        latency_seconds=seconds,
    )


@lru_cache(maxsize=256)
def _system_prompt(analysis_id: str, model: str, condition_id: int) -> str:
    condition = persistently(outputs.condition, condition_id)
    if condition is None:
        raise NotFound("the analysis has been deleted.")
    return experiment(analysis_id).system_prompt(model, condition)
