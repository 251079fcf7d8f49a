"""Which workers and schedulers are alive, and which workflows they have."""

import logging
import os
import socket
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.db import close_old_connections
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.models import Branch, Process, Run
from workflows.runtime.jobs import RUNS
from workflows.support import clock, prepared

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


def workflows() -> dict[str, set[str]]:
    """The workflows that live workers have, each with the digests of the definitions that they have of it."""
    found = defaultdict(set)
    for (theirs,) in _workflows_seen(clock.now() - SILENCE):
        for name, digest in (theirs or {}).items():
            found[name].add(digest)
    return dict(found)


@prepared.query
def _workflows_seen(since: datetime) -> QuerySet[Process, tuple[Any]]:
    return Process.objects.filter(seen_at__gte=since, duty=RUNS).values_list("workflows")


def lacking(run_id: int, workflow: str, status: str) -> str:
    """What keeps a run from moving: "worker", "workflow" or nothing."""
    if status in (Run.Status.WAITING, *Run.FINAL):
        return ""
    workers = _workflows_seen(clock.now() - SILENCE)
    if not workers:
        return "worker"
    if any(theirs is None or workflow in theirs for (theirs,) in workers):
        return ""
    # A command may be running it.
    return "" if Branch.objects.filter(run=run_id, status=Branch.Status.RUNNING).exists() else "workflow"


def why_stalled(lacking: str, workflow: str) -> str:
    if lacking == "workflow":
        message = _("No worker has the workflow “%(name)s”, so this run waits for one that does.")
        return f"{message % {'name': workflow}} {registry.advice()}"
    return lacking and _(
        "No worker is alive, so this run can't move. "
        "Nothing is lost: it goes on as soon as Countersign's workers are started."
    )


@contextmanager
def announcing(duty: str) -> Iterator[None]:
    name = f"{socket.gethostname()}:{os.getpid()}"
    done = threading.Event()
    has = {each.name: each.digest for each in registry.load().values()} if duty == RUNS else None

    def beat() -> None:
        while not done.is_set():
            try:
                close_old_connections()
                clock.sync()
                now = {"seen_at": clock.now(), "workflows": has}
                Process.objects.update_or_create(name=name, duty=duty, defaults=now)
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
