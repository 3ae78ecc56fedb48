"""The embedded Postgres and Redis, shared by all the commands that use one home.

Each command holds a shared lock on `users.lock`, and the last one to leave stops the servers.
Joining and leaving take turns through `turn.lock`.
"""

import fcntl
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ablatio.embedded.cache import is_locked, locked
from ablatio.embedded.servers.daemons import Daemon, Postgres, Redis
from ablatio.errors import Unavailable


@dataclass(frozen=True)
class Urls:
    database: str = field(repr=False)
    redis: str = field(repr=False)


@contextmanager
def servers(database_url: str | None, redis_url: str | None, home: Path) -> Iterator[Urls]:
    """The given URLs, with an embedded server started or joined for each one that is None."""
    if database_url and redis_url:
        yield Urls(database_url, redis_url)
        return
    home = home.expanduser().absolute()
    with ExitStack() as stack:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / "turn.lock").touch()
            stack.enter_context(_exit_on_sigterm())
            stack.enter_context(_stopping_afterwards(home))
            with locked(home / "turn.lock"):
                stack.enter_context(locked(home / "users.lock", fcntl.LOCK_SH))
                urls = Urls(
                    database_url or _started(Postgres(home / "postgres")),
                    redis_url or _started(Redis(home / "redis")),
                )
        except OSError as error:
            raise Unavailable(
                f"the embedded servers can't use {home}: {error}. "
                "Set ABLATIO_HOME to a folder that you may write to."
            ) from None
        yield urls


def _started(daemon: Daemon) -> str:
    daemon.start()
    return daemon.url


def _stop_if_unused(home: Path) -> None:
    with locked(home / "turn.lock"):
        if not is_locked(home / "users.lock"):
            Redis(home / "redis").stop()
            Postgres(home / "postgres").stop()


@contextmanager
def _stopping_afterwards(home: Path) -> Iterator[None]:
    # Should this process be killed, the shell's input closes and it tidies up in our place.
    stand_in = subprocess.Popen(
        ["/bin/sh", "-c", 'read _; exec "$@"', "sh", sys.executable, "-P", "-m", __name__, home],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with stand_in:
        try:
            yield
        finally:
            _stop_if_unused(home)
            stand_in.kill()


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Let SIGTERM unwind the stack as Ctrl-C does, unless the caller handles it already."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


if __name__ == "__main__":
    _stop_if_unused(Path(sys.argv[1]))
