"""Commands that run the service, or one part of it."""

import os
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from ablatio.cli.options import WORKER_CONCURRENCY

Host = Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")]
Port = Annotated[int, typer.Option(metavar="P", min=1, max=65535, help="The port to listen on.")]
Concurrency = Annotated[
    int, typer.Option(metavar="C", min=1, help="The most calls that a worker has in flight.")
]


def up(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    flower_port: Annotated[
        int, typer.Option(metavar="P", min=1, max=65535, help="Flower's port, on loopback.")
    ] = 5555,
    concurrency: Concurrency = WORKER_CONCURRENCY,
) -> None:
    """Run the web app, the API, a worker and Flower.

    Until you stop it, other commands on the same ABLATIO_HOME use this service.
    """
    from ablatio.cli import home, processes, stack
    from ablatio.cli.terminal import note, say, styled
    from ablatio.config import settings

    with suppress(KeyboardInterrupt), home.announcing() as announce:
        processes.free_port(host, port)
        flower_url = stack.http_url(
            stack.LOOPBACK, processes.free_port(stack.LOOPBACK, flower_port)
        )
        stack.set_environment(flower_url=settings().flower_url or flower_url)
        flower_login = _arrange_flower_login()
        note("Starting the service…")
        with stack.started(concurrency, host, port, flower_port) as service:
            announce(service.url)
            for label, value in [
                ("Web app", service.url),
                ("", f"sign in with the token {_secret(service.token, home.TOKEN)}"),
                ("API docs", f"{service.url}/docs"),
                ("Flower", flower_url),
                ("", f"sign in with the user and password {flower_login}"),
                ("Logs", str(home.path("logs"))),
            ]:
                say(styled((f"{label:10}", "bold"), value))
            note("Ablatio is up. Ctrl-C stops it.")
            with suppress(KeyboardInterrupt):
                while True:
                    service.require_alive()
                    time.sleep(0.5)
            note("Storing the calls in flight. Unfinished analyses go on at the next start.")


def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the HTTP API and the web app."""
    from ablatio.api.server import serve
    from ablatio.cli import stack

    with suppress(KeyboardInterrupt), stack.servers(), stack.database():
        serve(host, port)


def worker(concurrency: Concurrency = WORKER_CONCURRENCY) -> None:
    """Make calls and compute results. Start as many as you like."""
    from ablatio.config import config

    config()
    _become("worker", concurrency)


def flower(host: Host = "127.0.0.1", port: Port = 5555) -> None:
    """Serve Flower, which shows the workers and their tasks.

    The login is ABLATIO_FLOWER_LOGIN (USER:PASSWORD), or else one that is made for you.
    """
    from ablatio.cli import processes, stack
    from ablatio.cli.terminal import note

    url = stack.http_url(host, processes.free_port(host, port))
    note(f"Flower starts at {url}. Sign in with the user and password {_arrange_flower_login()}")
    _become("flower", host, port)


def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from ablatio.cli import stack
    from ablatio.cli.terminal import note

    with stack.database():
        note("The database is up to date.")


def _arrange_flower_login() -> str:
    """Makes sure that Flower has a login, and says where to find it."""
    from ablatio.cli import home, stack
    from ablatio.config import settings
    from ablatio.errors import BadInput

    if login := settings().flower_login:
        if "," in login or not all(login.partition(":")):
            raise BadInput("ABLATIO_FLOWER_LOGIN", "must be USER:PASSWORD, with no comma.")
        return "in ABLATIO_FLOWER_LOGIN"
    login = home.flower_login()
    stack.set_environment(flower_login=login)
    return _secret(login, home.FLOWER_LOGIN)


def _secret(value: str, file_name: str) -> str:
    """A person at a terminal gets the secret; a log gets only the place where it is kept."""
    from ablatio.cli import home

    return value if sys.stdout.isatty() and sys.stderr.isatty() else f"in {home.path(file_name)}"


def _become(part: str, *arguments: object) -> None:
    """Run a part in a fresh interpreter, because gevent must patch before anything is imported."""
    from ablatio.cli import processes, stack
    from ablatio.store import schema

    command = processes.python_module("ablatio_workers", part, *arguments)
    nothing_to_stop = stack.has_own_servers()
    with suppress(KeyboardInterrupt), stack.servers():
        if part == "worker":
            schema.migrate()
        if nothing_to_stop:
            os.execv(command[0], command)
        with processes.running(part, command) as process:
            raise typer.Exit(1 if process.wait() else 0)
