"""Has a gevent worker take its tasks, and tell Flower of them, many at a time.

Left alone, Celery goes to Redis four times for each task: once to take it and three times with
events. That costs more CPU than the call to the model.
"""

from typing import Any

from celery import bootsteps
from celery.worker import state
from kombu.transport import redis
from kombu.utils.json import loads

from ablatio_workers.app import app

TASKS_AT_ONCE = 64
EVENTS_AT_ONCE = 500
EVENT_SECONDS = 0.5


def enable() -> None:
    app.conf.broker_transport = f"{__name__}:{Transport.__name__}"
    app.steps["consumer"].add(BufferedEvents)


class Transport(redis.Transport):
    _callbacks: Any
    channels: Any

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        """Waits for one task, then takes those behind it for which the worker has room."""
        super().drain_events(connection, timeout)
        queue = app.conf.task_default_queue
        room = min(TASKS_AT_ONCE, app.conf.worker_concurrency - len(state.requests))
        if room <= 0 or queue not in self._callbacks:
            return
        with self.channels[0].conn_or_acquire() as client, client.pipeline() as transaction:
            taken, _ = transaction.lrange(queue, -room, -1).ltrim(queue, 0, -room - 1).execute()
        for message in reversed(taken):
            self._deliver(loads(message), queue)


class BufferedEvents(bootsteps.StartStopStep):
    """Turns on the buffer that Celery itself uses only with its own event loop."""

    requires = ("celery.worker.consumer.events:Events",)
    _flushing: Any = None

    def start(self, consumer: Any) -> None:
        events = consumer.event_dispatcher
        events.buffer_group, events.buffer_limit = {"task"}, EVENTS_AT_ONCE
        self._flushing = consumer.timer.call_repeatedly(EVENT_SECONDS, events.flush)

    def stop(self, consumer: Any) -> None:
        if self._flushing:
            self._flushing.cancel()
            consumer.event_dispatcher.flush()
