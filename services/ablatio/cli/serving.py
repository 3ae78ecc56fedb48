"""Commands that run the service, or one part of it."""

import os
from contextlib import suppress
from typing import Annotated

import typer

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
Concurrency = Annotated[int, typer.Option(min=1, help="The most calls in flight at once.")]


def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the HTTP API and the web app."""
    from ablatio.api.server import serve
    from ablatio.cli import stack

    with suppress(KeyboardInterrupt), stack.servers(), stack.database():
        serve(host, port)


def worker(concurrency: Concurrency = 200) -> None:
    """Make calls and compute results. Start as many as you like."""
    _become("worker", concurrency)


def flower(host: Host = "127.0.0.1", port: Port = 5555) -> None:
    """Serve Flower, which shows the workers and their tasks."""
    _become("flower", host, port)


def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from ablatio.cli import stack

    with stack.database():
        print("The database is up to date.")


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
