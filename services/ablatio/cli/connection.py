"""Finds the service that a command talks to, or starts one for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ablatio.cli import home, stack
from ablatio.cli.options import WORKER_CONCURRENCY
from ablatio.client import Client
from ablatio.config import settings
from ablatio.errors import BadInput, Unavailable


@dataclass(frozen=True)
class Connection:
    client: Client
    embedded: stack.Stack | None = None
    """The service, if it is the command's own and ends with it."""


def running_service() -> Client | None:
    """The service at ABLATIO_URL, or else that of `ablatio up` on this home."""
    if settings().url:
        return Client()
    if url := home.announced_url():
        return Client(url, home.path(home.TOKEN).read_text())
    return None


@contextmanager
def connect(*, worker: bool = False, detach: bool = False) -> Iterator[Connection]:
    """Only commands that need a worker may ask for one: it takes up any unfinished paid work."""
    if client := running_service():
        with client:
            yield Connection(client)
        return
    if detach:
        raise BadInput(
            "--detach",
            "needs a service that outlives this command. Start `ablatio up`, or set ABLATIO_URL.",
        )
    with (
        stack.started(WORKER_CONCURRENCY if worker else None) as embedded,
        Client(embedded.url, embedded.token, patience=3) as client,
    ):
        try:
            yield Connection(client, embedded)
        except Unavailable:
            embedded.require_alive()  # A part's last words say more than a refused connection.
            raise


@contextmanager
def service() -> Iterator[Client]:
    """For commands that make no calls."""
    with connect() as connection:
        yield connection.client
