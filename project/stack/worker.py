"""A Celery worker on threads, which hands its work back when it is told to stop."""

import threading
from concurrent.futures import ThreadPoolExecutor
from queue import LifoQueue
from typing import Any

from celery.concurrency.thread import TaskPool

from project.stack.celery import app
from project.stack.signals import exit_within
from workflows.runtime import heartbeat, presence
from workflows.runtime.jobs import RUNS, SENDING

THREADS = {RUNS: 32, SENDING: 4}
# A step that is cut short simply runs again. A delivery that is cut short needs a person, so it gets longer.
GRACE_SECONDS = {RUNS: 1, SENDING: 10}


class Pool(TaskPool):
    """Holds up the consumer while every thread is busy, which leaves the backlog to other workers.

    Celery's prefetch limit would too, but with threads it notices a free one only at its next poll, up to 2 s later.
    The thread that worked last works next: its database connection is warm, and the others need never open one.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.free: LifoQueue[ThreadPoolExecutor] = LifoQueue()
        for _ in range(self.limit):
            self.free.put(ThreadPoolExecutor(max_workers=1))

    def on_apply(self, *args: Any, **kwargs: Any) -> Any:
        self.executor = thread = self.free.get()
        if heartbeat.stopping.is_set():
            threading.Event().wait()  # Consume no more. The sweep repeats the one message in hand.
        result = super().on_apply(*args, **kwargs)
        result.f.add_done_callback(lambda _: self.free.put(thread))
        return result


def work(queue: str, threads: int, stop: threading.Event) -> bool:
    """Serve the queue until told to stop. False if Celery gave up first. The process must exit straight after."""
    exit_within(GRACE_SECONDS[queue], stop)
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
        while consuming.is_alive() and not stop.wait(0.5):
            pass
        heartbeat.shut_down(GRACE_SECONDS[queue])
    return stop.is_set()
