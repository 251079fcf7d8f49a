"""A Celery worker on threads, which hands its work back when it is told to stop."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import connection
from kombu import Message

from approvals.delivery import lanes, shares
from project.stack.celery import app
from project.stack.signals import exit_within
from project.stack.threads import Threads
from workflows.engine import turns
from workflows.runtime import heartbeat, presence
from workflows.runtime.jobs import RUNS, SENDING, TASK, run_job

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.1
THREADS = {RUNS: 32, SENDING: shares.THREADS}
# A step that is cut short simply runs again. A delivery that is cut short needs a person, so it gets longer.
GRACE_SECONDS = {RUNS: 1, SENDING: 10}


def _handing_to(threads: Threads) -> Callable[..., Callable[..., None]]:
    """A Celery strategy that gives each message straight to a thread. A job has no result, limit or retry to track.

    It holds up the consumer while every thread is busy, which leaves the backlog to other workers. Celery's prefetch
    limit would too, but with threads it notices a free one only at its next poll, up to 2 s later.
    """

    def take(message: Message, *_rest: object) -> None:
        body = message.decode()
        message.ack()
        match body:
            case [[str(job), int(row_id)], *_]:
                threads.start(job, row_id)
            case _:
                log.warning("Passed over a message that names no job and row")
        if heartbeat.stopping.is_set():
            threading.Event().wait()  # Consume no more. The sweep repeats the one message in hand.

    return lambda *_task_app_and_consumer: take


def _run(name: str, row_id: int) -> None:
    try:
        if not heartbeat.stopping.is_set():
            run_job(name, row_id)
    except Exception:
        log.exception("The job %s failed on row %s", name, row_id)


def _usher(threads: Threads) -> None:
    """While the worker is busy, keep asking the database who should go ahead of the messages."""
    while not heartbeat.stopping.is_set():
        has_news = threads.has_news.wait(LOOK_SECONDS)
        threads.has_news.clear()
        if has_news or threads.busy:
            began = time.monotonic()
            try:
                threads.put_ahead(turns.ahead())
            except Exception as error:
                log.warning("Could not see whose turn it is: %s", error)
                connection.close()
                time.sleep(1)
            # Counting a long backlog takes a while, and news must not have it counted without a pause.
            time.sleep(min(time.monotonic() - began, LOOK_SECONDS))


def work(queue: str, threads: int, stop: threading.Event) -> bool:
    """Serve the queue until told to stop. False if Celery gave up first. The process must exit straight after."""
    exit_within(GRACE_SECONDS[queue], stop)
    pool, lanes.shares = Threads(threads, _run), shares.Shares(threads)
    app.task(run_job, name=TASK, Strategy=staticmethod(_handing_to(pool)))
    worker = app.WorkController(
        queues=[queue],
        pool_cls="solo",
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    consuming = threading.Thread(target=worker.start, name="consumer", daemon=True)
    with presence.announcing(queue):
        consuming.start()
        if queue == RUNS:
            threading.Thread(target=_usher, args=[pool], name="usher", daemon=True).start()
        while consuming.is_alive() and not stop.wait(0.5):
            pass
        heartbeat.shut_down(GRACE_SECONDS[queue])
    return stop.is_set()
