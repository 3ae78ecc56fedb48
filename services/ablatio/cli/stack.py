"""The service on this machine, for as long as a command needs it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ablatio.config import settings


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
    from ablatio.local import servers as embedded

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
