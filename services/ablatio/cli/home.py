"""What the commands keep in ABLATIO_HOME: logs, logins, and the address of `ablatio up`."""

import fcntl
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ablatio.config import settings
from ablatio.errors import BadInput, Conflict, Unauthorized

TOKEN = "token"
FLOWER_LOGIN = "flower-login"
ADDRESS = "address"
LARGEST_LOG_BYTES = 10_000_000


def path(name: str) -> Path:
    home = settings().home.expanduser().absolute()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / name).parent.mkdir(exist_ok=True)
    except OSError as error:
        raise BadInput("ABLATIO_HOME", f"can't use {home}: {error.strerror}.") from None
    return home / name


def log(part: str) -> Path:
    file = path(f"logs/{part}.log")
    if file.exists() and file.stat().st_size > LARGEST_LOG_BYTES:
        file.replace(file.with_suffix(".log.1"))
    return file


def admin_token() -> str:
    """The token of the home's own key, which is made anew if the database doesn't know it."""
    from ablatio.store import keys

    with _private(TOKEN) as file:
        token = file.read().strip()
        try:
            keys.authenticate(token)
        except Unauthorized:
            taken = any(key.name == "local" and not key.revoked_at for key in keys.list_keys())
            token = keys.create(f"local-{secrets.token_hex(3)}" if taken else "local", admin=True)
            file.truncate(0)
            file.write(token + "\n")
    return token


def flower_login() -> str:
    with _private(FLOWER_LOGIN) as file:
        if not (login := file.read().strip()):
            login = f"ablatio:{secrets.token_urlsafe(12)}"
            file.write(login + "\n")
    return login


@contextmanager
def announcing() -> Iterator[Callable[[str], None]]:
    """Claim the home for `ablatio up`; the function given tells other commands its address.

    The claim is a lock, so it ends with the process, however that ends.
    """
    with path(ADDRESS).open("a+") as file:
        # A command that is looking for the address holds the lock too, for an instant.
        for _ in range(20):
            if _try_lock(file, fcntl.LOCK_EX):
                break
            time.sleep(0.02)
        else:
            raise Conflict(f"`ablatio up` is already running on {settings().home}.")
        file.truncate(0)
        try:
            yield lambda url: print(url, file=file, flush=True)
        finally:
            file.truncate(0)


def announced_url() -> str | None:
    """Where `ablatio up` serves this home, if it does. Waits for one that is starting."""
    address = settings().home.expanduser() / ADDRESS
    while address.exists():
        with address.open() as file:
            if _try_lock(file, fcntl.LOCK_SH):
                break
            if url := file.read().strip():
                return url
        time.sleep(0.1)
    return None


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _private(name: str) -> Iterator[IO[str]]:
    """A file that only its owner can read, held by one command at a time."""
    with open(path(name), "a+", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        yield file
