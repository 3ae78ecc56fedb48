"""Which server a model lives on, and whether it can be used."""

from ablatio.config import config
from ablatio.providers.provider import provider_of
from ablatio.providers.types import ErrorKind, ProviderError

CHECK_SECONDS = 10.0


def endpoint(model: str) -> str:
    """Identifies the server, whatever the provider is named and whichever key it uses."""
    provider = provider_of(model)
    return f"{provider.settings.kind} {provider.base_url}"


def configured() -> list[str]:
    """The providers that the operator has set up, in the file or with a key."""
    providers = map(provider_of, config().providers)
    return [provider.name for provider in providers if provider.in_file or provider.key]


def check(name: str) -> str | None:
    """None if the provider answers a free request with its key, else the cause and the fix.

    Voyage has no free request, so only the presence of its key is checked.
    """
    from ablatio.providers import sdk

    provider = provider_of(name)
    kind = provider.settings.kind
    try:
        provider.require_key()
        if kind in ("anthropic", "openai"):
            path = "/v1/models" if kind == "anthropic" else "/models"
            with sdk.translated(provider, ""):
                sdk.get(
                    provider, path, timeout=min(CHECK_SECONDS, provider.settings.timeout_seconds)
                )
    except ProviderError as error:
        return None if error.kind is ErrorKind.THROTTLED else error.message
    return None
