"""A connection pool whose cost per request doesn't grow with the requests in flight.

httpx2's own pool looks at every connection, and polls every idle socket, twice for each request.
With hundreds of requests in flight that about doubles the client's CPU time. Here a request borrows
a pool of one connection, the one that was given back last.
"""

from collections.abc import Callable, Iterator
from urllib.request import getproxies, proxy_bypass

import httpx2


class Connections(httpx2.BaseTransport):
    def __init__(self, base_url: str) -> None:
        url, proxies = httpx2.URL(base_url), getproxies()
        proxy = proxies.get(url.scheme) or proxies.get("all")
        if proxy and "://" not in proxy:
            proxy = f"http://{proxy}"
        self._proxy = proxy if proxy and not proxy_bypass(url.netloc.decode()) else None
        self._tls = httpx2.create_ssl_context()
        self._idle: list[httpx2.HTTPTransport] = []

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            pool = self._idle.pop()
        except IndexError:
            pool = httpx2.HTTPTransport(verify=self._tls, proxy=self._proxy)
        try:
            response = pool.handle_request(request)
        except BaseException:
            pool.close()
            raise
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = _Body(response.stream, lambda: self._idle.append(pool))
        return response


class _Body(httpx2.SyncByteStream):
    """Gives the connection back once it is read."""

    def __init__(self, stream: httpx2.SyncByteStream, give_back: Callable[[], None]) -> None:
        self._stream, self._give_back = stream, give_back

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._stream)

    def close(self) -> None:
        self._stream.close()
        self._give_back()
