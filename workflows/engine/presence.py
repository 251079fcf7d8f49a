"""Which workers and schedulers are alive."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import close_old_connections
from django.db.models import QuerySet

from workflows import clock, prepared
from workflows.models import Process

log = logging.getLogger(__name__)

SCHEDULER = "scheduler"
BEAT_SECONDS = 4
SILENCE = timedelta(seconds=15)


def alive() -> set[str]:
    """The duties that some live process is doing: the names of queues, and `scheduler`."""
    return {duty for (duty,) in _duties_seen(clock.now() - SILENCE)}


@prepared.query
def _duties_seen(since: datetime) -> QuerySet[Process, tuple[str]]:
    return Process.objects.filter(seen_at__gte=since).values_list("duty")


@contextmanager
def announcing(duty: str) -> Iterator[None]:
    name = f"{socket.gethostname()}:{os.getpid()}"
    done = threading.Event()

    def beat() -> None:
        while not done.is_set():
            try:
                close_old_connections()
                clock.sync()
                Process.objects.update_or_create(name=name, duty=duty, defaults={"seen_at": clock.now()})
            except Exception as error:
                log.warning("Could not tell the database that this process is alive: %s", error)
            done.wait(BEAT_SECONDS)

    Process.objects.filter(seen_at__lt=clock.now() - timedelta(days=1)).delete()
    thread = threading.Thread(target=beat, name="presence", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(BEAT_SECONDS)
        Process.objects.filter(name=name, duty=duty).delete()
