"""Deletes analyses once the retention period has passed."""

from contextlib import suppress

import structlog

from ablatio.documents import ACTIVE
from ablatio.errors import NotFound
from ablatio.store import lifecycle
from ablatio.store.database import engine
from ablatio_workers.app import app

log = structlog.get_logger()


@app.task(name="ablatio.purge")
def purge(days: float) -> None:
    for analysis_id in lifecycle.unchanged_for(days):
        with suppress(NotFound), engine().begin() as connection:
            if lifecycle.lock(connection, analysis_id).status not in ACTIVE:
                lifecycle.remove(connection, analysis_id)
                log.info("deleted", analysis_id=analysis_id, by="retention")
