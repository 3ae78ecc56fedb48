"""The service on this machine, for as long as a command needs it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from ablatio.cli import home
from ablatio.cli.processes import Part, free_port, python_module, running
from ablatio.config import config, settings

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Stack:
    url: str
    token: str
    parts: list[Part]
    has_worker: bool

    def require_alive(self) -> None:
        for part in self.parts:
            part.require_alive()


def set_environment(**values: str) -> None:
    """Change settings, for this process and for those that it starts."""
    os.environ.update({f"ABLATIO_{name.upper()}": value for name, value in values.items()})
    settings.cache_clear()


def has_own_servers() -> bool:
    return bool(settings().database_url and settings().redis_url)


@contextmanager
def servers() -> Iterator[None]:
    """Postgres and Redis: those that the settings name, or else the embedded ones."""
    if has_own_servers():
        yield
        return
    from ablatio.embedded.servers import lifetime as embedded

    with embedded.servers(settings().database_url, settings().redis_url, settings().home) as urls:
        set_environment(database_url=urls.database, redis_url=urls.redis)
        yield


@contextmanager
def database() -> Iterator[None]:
    """A migrated database, for commands that have no use for Redis."""
    from ablatio.store import schema

    if settings().database_url:
        schema.migrate()
        yield
        return
    with servers():
        schema.migrate()
        yield


@contextmanager
def started(
    concurrency: int | None, host: str = LOOPBACK, port: int = 0, flower_port: int | None = None
) -> Iterator[Stack]:
    """The servers and the API; with a concurrency also a worker, and with its port Flower."""
    config()  # A bad file is better refused here than in a part's log.
    with servers(), ExitStack() as stopping:
        parts: list[Part] = []

        def start(name: str, *arguments: object) -> Part:
            part = running(name, python_module(*arguments), home.log(name.lower()))
            parts.append(stopping.enter_context(part))
            return parts[-1]

        port = free_port(host, port)
        reachable = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
        # The API takes longest to import, so it starts first; it stops last.
        api = start("API", "ablatio", "api", "--host", host, "--port", port)
        with database():
            token = home.admin_token()
        if concurrency:
            start("worker", "ablatio_workers", "worker", concurrency)
        if flower_port:
            flower = start("Flower", "ablatio_workers", "flower", LOOPBACK, flower_port)
            flower.wait_until_listening(LOOPBACK, flower_port)
        api.wait_until_listening(reachable, port)
        yield Stack(http_url(reachable, port), token, parts, has_worker=bool(concurrency))


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
