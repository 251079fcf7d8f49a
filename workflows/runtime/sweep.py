"""The scheduler's work: periodic single passes, and waking workers for due rows that no message reached."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime

from django.db import close_old_connections, connection

from workflows.runtime import outages, presence, room
from workflows.runtime.jobs import JOBS, has_backlog
from workflows.support import clock

log = logging.getLogger(__name__)

Pass = Callable[[], object]

TICK_SECONDS = 0.5
FIRST_REPEAT_SECONDS, LAST_REPEAT_SECONDS = 2, 30
BACKLOG_SECONDS = 5
PASSES: dict[Pass, float] = {}
APART: set[Pass] = set()


def register(function: Pass, *, every: float, apart: bool = False) -> None:
    """Any number of schedulers may run a pass at once, and one may die in the middle of it. `every` is in seconds.

    A pass that may take long runs `apart`, on a thread of its own, where it can't hold up the recovery of leases.
    """
    PASSES[function] = every
    if apart:
        APART.add(function)


def sweep(oftener_than: float = float("inf")) -> None:
    """Run once every pass that the scheduler repeats within so many seconds."""
    for function, seconds in PASSES.items():
        if seconds < oftener_than:
            function()


class Waker:
    """Publishes each due row when first seen, and then ever less often while it stays due.

    Behind a backlog, a due row's own message is probably just waiting its turn, so the first repeat waits too.
    """

    def __init__(self) -> None:
        self.repeats: dict[tuple[str, int, datetime], tuple[float, float]] = {}

    def __call__(self) -> None:
        due = [(job.name, row_id, due_at) for job in JOBS.values() for row_id, due_at in job.due()]
        self.repeats = {key: self.repeats[key] for key in due if key in self.repeats}
        # Messages would only pile up on a queue that nobody reads.
        served = presence.alive() if due else set()
        queues = {JOBS[key[0]].queue for key in due if key not in self.repeats}
        first_at = {queue: time.monotonic() + BACKLOG_SECONDS for queue in queues & served if has_backlog(queue)}
        for key in due:
            job = JOBS[key[0]]
            at, gap = self.repeats.setdefault(key, (first_at.get(job.queue, 0), FIRST_REPEAT_SECONDS))
            if job.queue in served and at <= time.monotonic() and job.publish(key[1]):
                self.repeats[key] = (time.monotonic() + gap, min(gap * 2, LAST_REPEAT_SECONDS))


def run_scheduler(stop: threading.Event) -> None:
    passes: dict[Pass, float] = {clock.sync: 30, room.require: 1, **PASSES, Waker(): 0}
    with presence.announcing(presence.SCHEDULER):
        for function in APART:
            threading.Thread(target=_repeat, args=[{function: passes.pop(function)}, stop], daemon=True).start()
        _repeat(passes, stop)


def _repeat(passes: dict[Pass, float], stop: threading.Event) -> None:
    next_at = dict.fromkeys(passes, 0.0)
    while not stop.is_set():
        for function, seconds in passes.items():
            if next_at[function] <= time.monotonic():
                next_at[function] = time.monotonic() + seconds
                try:
                    function()
                except Exception as error:
                    _recover_from(error, stop)
        if min(passes.values()) > TICK_SECONDS:
            connection.close()  # It might not last until it is next wanted.
        stop.wait(TICK_SECONDS)


def _recover_from(error: Exception, stop: threading.Event) -> None:
    if outages.is_outage(error):
        log.warning("Waiting for the database: %s", error)
        outages.wait_out(stop)
    else:
        log.exception("A sweep failed; the next one will try again")
        close_old_connections()
