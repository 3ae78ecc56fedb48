"""What every host has: an address, a key, and a way to post a body."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from ablatio.config import BUILT_IN_PROVIDERS, ProviderConfig
from ablatio.providers.hosts import vendors
from ablatio.providers.hosts.vendors import Vendor
from ablatio.providers.types import ErrorKind, ProviderError


@dataclass(frozen=True)
class HttpRequest:
    """The path is relative and the body is not yet bytes, so that a host can rewrite either."""

    path: str
    body: Mapping[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class HttpResponse:
    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    """With the names in lower case."""


@dataclass(eq=False)
class HttpError(Exception):
    """The server answered with an error status."""

    response: HttpResponse


class NotConnected(Exception):
    """No connection could be made, so nothing was sent."""


class TimedOut(Exception):
    """The request was sent, and no response came in time."""


@dataclass(frozen=True)
class Host(ABC):
    """The server of one provider. A failed request raises one of the three errors above, or a
    ProviderError, or anything else if the cause is unknown."""

    name: str
    """The provider's."""
    settings: ProviderConfig

    default_url: ClassVar[str]
    is_free: ClassVar[bool] = False
    free_path: ClassVar[str | None] = None
    """A route that costs nothing to `get`, with which a key can be tried."""

    @abstractmethod
    def post(self, request: HttpRequest) -> HttpResponse:
        """Sends it once, with no retry."""

    def warm_up(self) -> None:
        """Does whatever would slow the first request, such as importing an SDK."""
        self.require_key()

    def get(self, path: str, **options: Any) -> HttpResponse:
        """Needed, like the next two, only by a host with a `free_path` or with batches."""
        raise NotImplementedError

    def json_lines(self, path: str) -> Iterator[Any]:
        """Downloads a file, with one line in memory at a time."""
        raise NotImplementedError

    def upload(self, content: bytes) -> str:
        """Stores a batch's file of requests, and returns its id."""
        raise NotImplementedError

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
        return (self.settings.base_url or self.default_url).rstrip("/")

    @cached_property
    def vendor(self) -> Vendor:
        """Known by the provider's name if that is built in, and else by its address."""
        return vendors.named(self.name) if self.built_in else vendors.at(self.base_url)

    @property
    def price_list(self) -> str | None:
        """The id in `genai-prices` of the prices that apply here."""
        return self.vendor.price_list

    @property
    def key(self) -> str:
        """Empty when there is none."""
        return os.environ.get(self.settings.api_key_env or "", "").strip()

    def require_key(self) -> str:
        """The key, or a stand-in for a server that takes none, since the SDKs insist on one."""
        variable, key = self.settings.api_key_env, self.key
        if variable is None and self.vendor.needs_key:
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
