"""Sending batches. They share two of a sender's threads and take turns, so the others stay free for single actions."""

import threading
from datetime import datetime

from django.db.models import QuerySet

from approvals.delivery import claim
from approvals.models import Action
from approvals.transitions import BATCH_JOB
from workflows.runtime import heartbeat
from workflows.runtime.jobs import SENDING, Job
from workflows.support import clock, prepared

LANES = 2
_lanes = threading.BoundedSemaphore(LANES)
_in_hand: set[int] = set()
_choosing = threading.Lock()


def _sendable() -> QuerySet[Action]:
    return claim.sendable(of_batches=True).filter(batch__isnull=False)


@prepared.query
def _any_due(now: datetime) -> QuerySet[Action, tuple[int]]:
    return Action.objects.filter(batch__isnull=False, due_at__lte=now).values_list("pk")[:1]


def due() -> list[tuple[int, datetime]]:
    if not _any_due(clock.now()):
        return []
    return [(pk, at) for pk, at in _sendable().order_by("due_at").values_list("pk", "due_at")[:LANES] if at]


def send(_woken_for: int) -> None:
    if not _lanes.acquire(blocking=False):
        return
    try:
        last_batch, tried = 0, None
        while not heartbeat.stopping.is_set() and (chosen := _choose(last_batch)):
            pk, last_batch, _revision = chosen
            try:
                if chosen == tried:  # It made no headway, so the sweep is the one to try again.
                    return
                claim.attend(pk)
                tried = chosen
            finally:
                _in_hand.discard(pk)
    finally:
        _lanes.release()


def _choose(last_batch: int) -> tuple[int, int, int] | None:
    """The first action that is due in the next batch."""
    with _choosing:
        free = (
            _sendable()
            .exclude(pk__in=list(_in_hand))
            .order_by("batch", "due_at")
            .values_list("pk", "batch", "revision")
        )
        if chosen := free.filter(batch__gt=last_batch).first() or free.first():
            _in_hand.add(chosen[0])
        return chosen


SEND = Job(BATCH_JOB, SENDING, send, due)
