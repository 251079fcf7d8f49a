"""Background work. The database says what is due; a message only wakes a worker, and may be lost or repeated."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Any

from celery import current_app
from django.db import close_old_connections, connection, transaction

from workflows.runtime import outages

log = logging.getLogger(__name__)

RUNS, SENDING = QUEUES = ("runs", "sending")
TASK = "countersign.job"
# After a failed publish the broker is left alone this long, so that pages stay prompt while it is down.
BROKER_REST_SECONDS = 3

JOBS: dict[str, "Job"] = {}
_rest_until = 0.0
_publishing = True


@dataclass(frozen=True)
class Job:
    """One kind of work on one kind of row.

    `run(id)` claims the row and does the work; it returns quietly if the row is not due or is already taken.
    `due()` gives `(id, due_at)` for up to a few hundred claimable rows, oldest first.
    """

    name: str
    queue: str
    run: Callable[[int], None]
    due: Callable[[], Iterable[tuple[int, datetime]]]

    def wake(self, row_id: int) -> None:
        """Tell a worker, once the open transaction commits. If that fails, the sweep finds the row."""
        transaction.on_commit(partial(self.publish, row_id))

    def publish(self, row_id: int) -> bool:
        global _rest_until
        if not _publishing or time.monotonic() < _rest_until:
            return False
        try:
            _send(self.queue, self.name, row_id)
        except Exception as error:
            _rest_until = time.monotonic() + BROKER_REST_SECONDS
            log.warning("The broker did not take a message; the sweep will send it again: %s", error)
            return False
        return True


def register(job: Job) -> None:
    JOBS[job.name] = job


def _send(queue: str, *arguments: object) -> None:
    """A Celery message for `run_job`, with no more in it than is read. `apply_async` takes four times as long."""
    channel, body = _channel(), json.dumps([arguments, {}, {}])
    message = channel.prepare_message(body, 0, "application/json", "utf-8", {"task": TASK, "id": ""})
    channel.basic_publish(message, exchange="", routing_key=queue)


@cache
def _channel() -> Any:
    """One for all threads, which either broker allows. Redis's client connects again by itself."""
    return current_app.connection_for_write().default_channel


def has_backlog(queue: str) -> bool:
    """Whether messages are waiting for a worker. A broker that is down has none."""
    try:
        return bool(_channel().queue_declare(queue).message_count)
    except Exception:
        return False


def run_job(name: str, row_id: int) -> None:
    close_old_connections()
    # A job may be repeated, so its own first statement can test the connection, and save a round trip.
    connection.health_check_done = True
    outages.outlast(partial(JOBS[name].run, row_id))


def is_publishing() -> bool:
    return _publishing


@contextmanager
def without_broker() -> Iterator[None]:
    """Publish nothing, for a process that does the due work itself."""
    global _publishing
    before, _publishing = _publishing, False
    try:
        yield
    finally:
        _publishing = before
