"""Server-sent progress."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator

from starlette.concurrency import run_in_threadpool

from ablatio.documents import ACTIVE, Progress
from ablatio.engine import analyses
from ablatio.errors import NotFound
from ablatio.store.database import DATABASE_DOWN

POLL_SECONDS = 0.25
KEEP_ALIVE_SECONDS = 5
RATE_WINDOW_SECONDS = 30


async def events(analysis_id: str) -> AsyncIterator[str]:
    """An event on each change, until the analysis is no longer active."""
    samples: deque[tuple[float, int]] = deque(maxlen=int(RATE_WINDOW_SECONDS / POLL_SECONDS))
    last, last_sent = None, 0.0
    while True:
        try:
            status = await run_in_threadpool(analyses.status, analysis_id)
        except (NotFound, *DATABASE_DOWN):
            return  # The client reconnects, and then gets the error with a status code.
        now, finished = time.monotonic(), status.calls.done + status.calls.failed
        samples.append((now, finished))
        if status != last or now - last_sent > KEEP_ALIVE_SECONDS:
            start, finished_then = samples[0]
            rate = (finished - finished_then) / (now - start) if finished > finished_then else None
            left = (status.calls.total - finished) / rate if rate else None
            event = Progress(**dict(status), calls_per_second=rate, seconds_left=left)
            yield f"data: {json.dumps(event.model_dump(mode='json'))}\n\n"
            last, last_sent = status, now
        if status.status not in ACTIVE:
            return
        await asyncio.sleep(POLL_SECONDS)
