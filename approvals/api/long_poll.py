"""Waiting, inside a request, for an action's outcome."""

import threading
import time

from approvals.models import Action
from approvals.statuses import OPEN
from workflows.runtime import heartbeat

LONGEST_SECONDS = 60
LOOK_SECONDS = 0.1
# Each waiter holds a web thread. The reviewer that they all wait for must always find one free.
_places = threading.BoundedSemaphore(4)


def wait_for_outcome(action: Action, seconds: float) -> Action:
    """The action once it is no longer open, or as it stands when the time is up or too many are waiting."""
    if not action.is_open or seconds <= 0:
        return action
    has_place = _places.acquire(blocking=False)
    try:
        # A short wait even without a place, so that a client's loop cannot spin.
        until = time.monotonic() + min(seconds, LONGEST_SECONDS if has_place else LOOK_SECONDS * 2)
        while time.monotonic() < until and Action.objects.filter(pk=action.pk, status__in=OPEN).exists():
            if heartbeat.stopping.wait(LOOK_SECONDS):
                break
    finally:
        if has_place:
            _places.release()
    return Action.objects.get(pk=action.pk)
