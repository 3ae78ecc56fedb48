"""Connections to Postgres and Redis."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, cast

import psycopg
import redis
from sqlalchemy import Connection, Engine, Executable, Row, create_engine, make_url
from sqlalchemy.exc import InterfaceError, OperationalError, TimeoutError

from ablatio.config import settings
from ablatio.errors import BadInput

DATABASE_DOWN = (OperationalError, InterfaceError, TimeoutError)
"""Faults that pass: a lost connection, a deadlock, no free connection."""


def engine() -> Engine:
    return _engine(_required(settings().database_url, "ABLATIO_DATABASE_URL"))


def redis_url() -> str:
    return _required(settings().redis_url, "ABLATIO_REDIS_URL")


def redis_client() -> redis.Redis:
    return _redis_client(redis_url())


def autocommit() -> Connection:
    """A connection on which each statement is its own transaction, in one round trip."""
    return engine().connect().execution_options(isolation_level="AUTOCOMMIT")


def execute(statement: Executable, **parameters: Any) -> list[Row[*tuple[Any, ...]]]:
    """Run one statement by itself."""
    with autocommit() as connection:
        result = connection.execute(statement, parameters)
        return list(result) if result.returns_rows else []


def copy_rows(connection: Connection, columns: str, rows: Iterable[Sequence[Any]]) -> None:
    """The quickest way to insert many rows. `columns` is as in `table (first, second)`."""
    driver = cast(psycopg.Connection, connection.connection.driver_connection)
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {columns} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except psycopg.OperationalError as error:  # SQLAlchemy doesn't see this one.
        raise OperationalError("COPY", None, error) from error


def _required(url: str | None, variable: str) -> str:
    if url is None:
        raise BadInput(variable, "is not set.")
    return url


@cache
def _engine(url: str) -> Engine:
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_size=10,
        max_overflow=0,  # An extra connection is closed after each use, and is dear to open.
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={
            "connect_timeout": 5,
            "tcp_user_timeout": 15_000,
            # A plan prepared while `calls` was small would be kept after it grew a thousandfold.
            "prepare_threshold": None,
            "options": "-c jit=off -c timezone=UTC",
        },
    )


@cache
def _redis_client(url: str) -> redis.Redis:
    pool = redis.BlockingConnectionPool.from_url(
        url, max_connections=16, decode_responses=True, socket_timeout=5, socket_connect_timeout=5
    )
    return redis.Redis(connection_pool=pool)
