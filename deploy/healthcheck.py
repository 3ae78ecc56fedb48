"""The containers' health checks. They import little, since they run every few seconds.

healthcheck.py http PORT PATH   this container answers there with status 200
healthcheck.py worker           this container's worker has a fresh heartbeat in Postgres
healthcheck.py worker-alive     the same, but it passes while Postgres is away
"""

import os
import socket
import sys

TIMEOUT_SECONDS = 5


def http_fault(port: int, path: str) -> str | None:
    from http.client import HTTPConnection

    connection = HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
    try:
        connection.request("GET", path)
        status = connection.getresponse().status
    except OSError as error:
        return f"no answer on port {port}: {error}"
    return None if status == 200 else f"{path} answered {status}"


def worker_fault(needs_postgres: bool) -> str | None:
    import psycopg

    url = os.environ["ABLATIO_DATABASE_URL"].replace("+psycopg://", "://", 1)
    try:
        with psycopg.connect(url, connect_timeout=TIMEOUT_SECONDS) as database:
            rows = database.execute("SELECT name FROM workers WHERE alive_until > now()").fetchall()
    except psycopg.OperationalError as error:
        # A worker that waits for Postgres may hold paid answers, which a restart would lose.
        return f"can't reach Postgres: {error}" if needs_postgres else None
    own = f"ablatio@{socket.gethostname()}"  # A process id follows.
    return None if any(name.rpartition("-")[0] == own for (name,) in rows) else "no heartbeat"


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["http", port, path]:
            sys.exit(http_fault(int(port), path))
        case ["worker" | "worker-alive" as check]:
            sys.exit(worker_fault(needs_postgres=check == "worker"))
        case _:
            sys.exit(__doc__)
