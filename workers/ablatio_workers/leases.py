"""A worker's heartbeat: it says that the worker is up, and keeps its hold on its work."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
from sqlalchemy import Table

from ablatio.config import settings
from ablatio.store import fleet
from ablatio.store.database import DATABASE_DOWN

BEATS_A_LEASE = 5

log = structlog.get_logger()
stopping = threading.Event()
"""Set when the worker has been told to stop: it finishes what it has begun, and begins nothing."""
_held: dict[Table, Counter[object]] = defaultdict(Counter)


@contextmanager
def holding(table: Table, row_id: object) -> Iterator[None]:
    held = _held[table]
    held[row_id] += 1
    try:
        yield
    finally:
        held[row_id] -= 1
        if not held[row_id]:
            del held[row_id]


def keep_alive(worker: fleet.Worker) -> None:
    log.info("worker ready", worker=worker.name, slots=worker.slots)
    while True:
        try:
            for table, ids in list(_held.items()):
                if ids:
                    fleet.renew_leases(table, list(ids))
            (fleet.sign_off if stopping.is_set() else fleet.report_alive)(worker)
        except DATABASE_DOWN as error:
            log.warning("heartbeat failed", error=str(error))
        except Exception:
            log.exception("heartbeat failed")
        time.sleep(settings().lease_seconds / BEATS_A_LEASE)


def sign_off(worker: fleet.Worker) -> None:
    with suppress(*DATABASE_DOWN):
        fleet.sign_off(worker)
