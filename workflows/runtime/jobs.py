"""Background work. The database says what is due; a message only wakes a worker, and may be lost or repeated."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from celery import current_app, shared_task
from django.db import close_old_connections, connection, transaction

from workflows.runtime import outages

log = logging.getLogger(__name__)

RUNS, SENDING = QUEUES = ("runs", "sending")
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
            run_job.apply_async((self.name, row_id), queue=self.queue, declare=[])
        except Exception as error:
            _rest_until = time.monotonic() + BROKER_REST_SECONDS
            log.warning("The broker did not take a message; the sweep will send it again: %s", error)
            return False
        return True


def register(job: Job) -> None:
    JOBS[job.name] = job


def has_backlog(queue: str) -> bool:
    """Whether messages are waiting for a worker. A broker that is down has none."""
    try:
        with current_app.producer_or_acquire() as producer:
            return bool(producer.channel.queue_declare(queue).message_count)
    except Exception:
        return False


@shared_task(name="countersign.job", ignore_result=True)
def run_job(name: str, row_id: int) -> None:
    close_old_connections()
    # A job may be repeated, so its own first statement can test the connection, and save a round trip.
    connection.health_check_done = True
    outages.outlast(partial(JOBS[name].run, row_id))


@contextmanager
def without_broker() -> Iterator[None]:
    """Publish nothing, for a process that does the due work itself."""
    global _publishing
    before, _publishing = _publishing, False
    try:
        yield
    finally:
        _publishing = before
