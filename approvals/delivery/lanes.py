"""Sending batches. They share two of a sender's threads and take turns, so the others stay free for single actions."""

import threading
from datetime import datetime

from django.db.models import QuerySet

from approvals.delivery import claim
from approvals.models import Action
from approvals.transitions import BATCH_JOB
from workflows.runtime import heartbeat, outages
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
    if _lanes.acquire(blocking=False):
        try:
            _send_all()
        finally:
            _lanes.release()


def _send_all() -> None:
    """An action that makes no headway, or raises, is left for the sweep. It must not hold up those behind it."""
    last_batch, tried, left, trouble = 0, set[tuple[int, int]](), set[int](), None
    while not heartbeat.stopping.is_set() and (chosen := _choose(last_batch, left)):
        pk, last_batch, revision = chosen
        try:
            if (pk, revision) in tried:
                left.add(pk)
            else:
                tried.add((pk, revision))
                claim.attend(pk)
        except Exception as error:
            if outages.is_outage(error):
                raise
            trouble = trouble or error
        finally:
            _in_hand.discard(pk)
    if trouble:
        raise trouble


def _choose(last_batch: int, left: set[int]) -> tuple[int, int, int] | None:
    """The first action that is due in the next batch."""
    with _choosing:
        free = (
            _sendable()
            .exclude(pk__in=[*_in_hand, *left])
            .order_by("batch", "due_at")
            .values_list("pk", "batch", "revision")
        )
        if chosen := free.filter(batch__gt=last_batch).first() or free.first():
            _in_hand.add(chosen[0])
        return chosen


SEND = Job(BATCH_JOB, SENDING, send, due)
