"""Keeps this process's leases alive, and gives them back when it is asked to stop."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet

from workflows.support import clock

log = logging.getLogger(__name__)

stopping = threading.Event()
_held: dict[object, tuple[Callable[[], QuerySet[Any]], Callable[[], None] | None]] = {}
_started = threading.Lock()


def lease_until() -> datetime:
    return clock.now() + timedelta(seconds=settings.COUNTERSIGN_LEASE_SECONDS)


@contextmanager
def holding(row: Callable[[], QuerySet[Any]], hand_back: Callable[[], None] | None = None) -> Iterator[None]:
    """Keep pushing back `lease_until` on the row, which must be selected by its fence, so a lost lease stays lost."""
    if _started.acquire(blocking=False):
        threading.Thread(target=_beat, name="heartbeat", daemon=True).start()
    key = object()
    _held[key] = (row, hand_back)
    try:
        yield
    finally:
        del _held[key]


def shut_down(grace_seconds: float) -> None:
    """Let work in hand reach a step's end, then hand back what has not. The process must exit straight after."""
    stopping.set()
    deadline = time.monotonic() + grace_seconds
    while _held and time.monotonic() < deadline:
        time.sleep(0.02)
    for _, hand_back in list(_held.values()):
        if hand_back:
            hand_back()


def _beat() -> None:
    while True:
        time.sleep(settings.COUNTERSIGN_LEASE_SECONDS / 4)
        if not _held:
            continue
        try:
            clock.sync()
            for row, _ in list(_held.values()):
                # One row to a transaction, so that this never holds a lock while it waits for another.
                with transaction.atomic():
                    row().update(lease_until=lease_until())
        except Exception:
            log.exception("A heartbeat failed; the next one will try again")
        finally:
            connection.close()
