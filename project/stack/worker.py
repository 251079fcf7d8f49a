"""A Celery worker on threads, which hands its work back when it is told to stop."""

import logging
import threading
import time
from typing import Any

from celery.concurrency.thread import TaskPool
from django.db import connection

from approvals.delivery import lanes, shares
from project.stack.celery import app
from project.stack.signals import exit_within
from project.stack.threads import Threads
from workflows.engine import branches, turns
from workflows.runtime import heartbeat, presence
from workflows.runtime.jobs import RUNS, SENDING, run_job

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.1
THREADS = {RUNS: 32, SENDING: shares.THREADS}
# A step that is cut short simply runs again. A delivery that is cut short needs a person, so it gets longer.
GRACE_SECONDS = {RUNS: 1, SENDING: 10}


class Pool(TaskPool):
    """Holds up the consumer while every thread is busy, which leaves the backlog to other workers.

    Celery's prefetch limit would too, but with threads it notices a free one only at its next poll, up to 2 s later.
    """

    threads: Threads

    def on_apply(self, *args: Any, **kwargs: Any) -> Any:
        self.executor = thread = self.threads.take()
        if heartbeat.stopping.is_set():
            threading.Event().wait()  # Consume no more. The sweep repeats the one message in hand.
        result = super().on_apply(*args, **kwargs)
        result.f.add_done_callback(lambda _: self.threads.give_back(thread))
        return result


def _drive(branch_id: int) -> None:
    try:
        run_job(branches.DRIVE, branch_id)
    except Exception:
        log.exception("Could not drive branch %s", branch_id)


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
    Pool.threads, lanes.shares = Threads(threads, _drive), shares.Shares(threads)
    worker = app.WorkController(
        queues=[queue],
        pool_cls=Pool,
        concurrency=threads,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    consuming = threading.Thread(target=worker.start, name="consumer", daemon=True)
    with presence.announcing(queue):
        consuming.start()
        if queue == RUNS:
            threading.Thread(target=_usher, args=[Pool.threads], name="usher", daemon=True).start()
        while consuming.is_alive() and not stop.wait(0.5):
            pass
        heartbeat.shut_down(GRACE_SECONDS[queue])
    return stop.is_set()
