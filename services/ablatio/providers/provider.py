"""A provider as a call needs it: its address, its key and whose habits it has."""

import os
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from ablatio.config import BUILT_IN_PROVIDERS, ProviderConfig, config
from ablatio.errors import BadInput
from ablatio.providers.types import ErrorKind, ProviderError

DEFAULT_URLS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "voyage": "https://api.voyageai.com/v1",
    "local": "local",
}
URL_VARIABLES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}
VENDOR_HOSTS = {
    "api.anthropic.com": "anthropic",
    "api.openai.com": "openai",
    "generativelanguage.googleapis.com": "gemini",
    "api.x.ai": "xai",
    "api.mistral.ai": "mistral",
    "api.voyageai.com": "voyage",
}
OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Provider:
    name: str
    settings: ProviderConfig

    @property
    def built_in(self) -> bool:
        return BUILT_IN_PROVIDERS.get(self.name, {}).get("kind") == self.settings.kind

    @property
    def in_file(self) -> bool:
        """Whether the configuration file adds or changes it."""
        defaults = BUILT_IN_PROVIDERS.get(self.name)
        return defaults is None or self.settings != ProviderConfig.model_validate(defaults)

    @property
    def base_url(self) -> str:
        url = self.settings.base_url
        if url is None and self.built_in and self.name in URL_VARIABLES:
            url = os.environ.get(URL_VARIABLES[self.name])
        url = (url or DEFAULT_URLS[self.settings.kind]).rstrip("/")
        # Anthropic's SDK adds the version itself, which is easy to overlook beside OpenAI's.
        return url.removesuffix("/v1") if self.settings.kind == "anthropic" else url

    @property
    def vendor(self) -> str | None:
        """The built-in provider that this one is, by name or by address; None if it is none."""
        return self.name if self.built_in else _vendor_at(self.base_url)

    @property
    def key(self) -> str:
        """Empty when there is none."""
        return os.environ.get(self.settings.api_key_env or "", "").strip()

    def require_key(self) -> str:
        """The key, or a stand-in for a server that takes none, since the SDKs insist on one."""
        variable, key = self.settings.api_key_env, self.key
        if variable is None and self.vendor in VENDOR_HOSTS.values():
            fault = f"Set `api_key_env` under [providers.{self.name}]."
        elif variable is None:
            return "none"
        elif not key:
            fault = f"Set {variable} in the environment of the workers."
        elif not (key.isascii() and key.isprintable()):
            fault = f"{variable} holds a character that no key has. Copy the key again."
        else:
            return key
        raise ProviderError(ErrorKind.BAD_KEY, f"There is no usable key for {self.name}. {fault}")


def provider_of(model: str) -> Provider:
    """The provider of `PROVIDER/MODEL`, or of a provider's bare name."""
    return Provider(model.partition("/")[0], config().provider_of(model))


def voyage_provider() -> Provider:
    """The operator's own entry of kind `voyage`, unless the built-in one has been set up too."""
    names = [name for name, settings in config().providers.items() if settings.kind == "voyage"]
    if not names:
        raise BadInput("semantic", "`voyage_api` needs a provider of kind `voyage`.")
    # A key in the environment is weaker evidence of what is wanted than an entry in the file.
    in_file = [name for name in names if provider_of(name).in_file]
    return provider_of("voyage" if "voyage" in in_file else (in_file or names)[0])


def model_id(model: str) -> str:
    """What the provider calls `PROVIDER/MODEL`."""
    return model.partition("/")[2]


@cache
def _vendor_at(base_url: str) -> str | None:
    url = urlsplit(base_url)
    return "ollama" if url.port == OLLAMA_PORT else VENDOR_HOSTS.get(url.hostname or "")
