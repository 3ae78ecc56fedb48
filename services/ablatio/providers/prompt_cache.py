"""When to mark a system prompt for the provider's cache. Each adapter knows how."""

from ablatio.providers.provider import provider_of


def worth_marking(model: str, prompt_tokens: int, uses: int) -> bool:
    """A write costs a quarter more and a read nine tenths less, so a second use repays it."""
    minimum = provider_of(model).capabilities.cache_minimum
    return minimum is not None and prompt_tokens >= minimum and uses >= 2
