"""A host that is reached through a client of the `anthropic` or the `openai` SDK.

Bodies go in and come out as bytes. That spares the SDKs' typed conversions, which cost more than
the request itself, and keeps each response as it came.
"""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import httpx2

from ablatio.providers import wire
from ablatio.providers.hosts.connections import Connections
from ablatio.providers.hosts.host import (
    Host,
    HttpError,
    HttpRequest,
    HttpResponse,
    NotConnected,
    TimedOut,
)

CONNECT_SECONDS = 10.0
NOTHING_SENT = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
    httpx2.UnsupportedProtocol,
)

_clients: dict[tuple[object, ...], Any] = {}
_building = threading.Lock()


class SdkHost(Host):
    @abstractmethod
    def new_client(self, **options: Any) -> Any:
        """The SDK's client, with this host's address and credentials and with these options."""

    def warm_up(self) -> None:
        self._client()

    def post(self, request: HttpRequest) -> HttpResponse:
        with _sdk_errors():
            response = self._client().post(
                self.base_url + request.path,
                cast_to=httpx2.Response,
                content=wire.encode(request.body),
                options={"headers": request.headers},
            )
            return _plain(response)

    def get(self, path: str, **options: Any) -> HttpResponse:
        with _sdk_errors():
            return _plain(self._client().get(path, cast_to=httpx2.Response, options=options))

    def json_lines(self, path: str) -> Iterator[Any]:
        with _sdk_errors():
            response = self._client().get(path, cast_to=httpx2.Response, stream=True)
            with closing(response):
                # `iter_lines` would also break at U+2028 and the like, inside a model's text.
                rest = b""
                for chunk in response.iter_bytes():
                    *lines, rest = (rest + chunk).split(b"\n")
                    yield from map(wire.decode, lines)
                yield wire.decode(rest)

    def upload(self, content: bytes) -> str:
        with _sdk_errors():
            file = self._client().files.create(file=("ablatio.jsonl", content), purpose="batch")
            return str(file.id)

    def _client(self) -> Any:
        """Built once for each provider, and shared by all of its calls."""
        seconds = self.settings.timeout_seconds
        identity = (type(self), self.name, self.base_url, self.require_key(), seconds)
        with _building:
            if identity not in _clients:
                transport = Connections(self.base_url)
                _clients[identity] = self.new_client(
                    max_retries=0,
                    timeout=httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
                    http_client=httpx2.Client(transport=transport, follow_redirects=True),
                )
            return _clients[identity]


def _plain(response: httpx2.Response) -> HttpResponse:
    return HttpResponse(response.status_code, response.content, dict(response.headers.items()))


@contextmanager
def _sdk_errors() -> Iterator[None]:
    """Turns the SDKs' errors into a host's."""
    try:
        yield
    except Exception as error:
        response = getattr(error, "response", None)
        if isinstance(response, httpx2.Response) and not response.is_success:
            raise HttpError(_plain(response)) from None
        cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
        if isinstance(cause, NOTHING_SENT):
            raise NotConnected(str(cause) or type(cause).__name__) from None
        if isinstance(cause, httpx2.TimeoutException):
            raise TimedOut from None
        # The SDKs' wrapper says only "Connection error", and its cause says which.
        raise cause from None
