"""Anthropic's and OpenAI's own APIs, and any server that imitates one and takes a plain key."""

import importlib
import os
from typing import Any, ClassVar

from ablatio.providers.hosts.sdk import SdkHost


class DirectHost(SdkHost):
    sdk: ClassVar[str]
    """The name of the package, and of the one provider that its environment variables are for."""
    client_class: ClassVar[str]

    @property
    def base_url(self) -> str:
        from_environment = self.name == self.sdk and os.environ.get(f"{self.sdk.upper()}_BASE_URL")
        return (self.settings.base_url or from_environment or self.default_url).rstrip("/")

    def new_client(self, **options: Any) -> Any:
        sdk, key = importlib.import_module(self.sdk), self.require_key()
        headers: dict[str, Any] = {}
        if self.name != self.sdk:
            # The SDKs add headers from the environment, which are meant for their own vendor alone.
            lines = os.environ.get(f"{self.sdk.upper()}_CUSTOM_HEADERS", "").splitlines()
            names = ["OpenAI-Organization", "OpenAI-Project", *(x.partition(":")[0] for x in lines)]
            headers = {name.strip(): sdk.Omit() for name in names}
            headers["Authorization"] = f"Bearer {key}"
        return getattr(sdk, self.client_class)(
            api_key=key, base_url=self.base_url, default_headers=headers, **options
        )


class AnthropicHost(DirectHost):
    sdk = "anthropic"
    client_class = "Anthropic"
    default_url = "https://api.anthropic.com"
    free_path = "/v1/models"

    @property
    def base_url(self) -> str:
        # Anthropic's paths begin with the version, which users often add as they do for OpenAI.
        return super().base_url.removesuffix("/v1")


class OpenAIHost(DirectHost):
    sdk = "openai"
    client_class = "OpenAI"
    default_url = "https://api.openai.com/v1"
    free_path = "/models"
