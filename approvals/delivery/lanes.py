"""The sender's jobs. A message for a lane that is full is dropped, and the lane's threads find its action themselves.

Within a lane, batches take turns, and so do the people who asked for single actions.
"""

import threading
from datetime import datetime
from functools import partial

from django.db.models import QuerySet, Window
from django.db.models.functions import RowNumber

from approvals.delivery import claim, destinations
from approvals.delivery.shares import Lane, Shares
from approvals.models import Action
from approvals.transitions import BATCH_JOB, SEND_JOB
from workflows.runtime import heartbeat, outages
from workflows.runtime.jobs import SENDING, Job
from workflows.support import clock, prepared

shares = Shares()
_in_hand: set[int] = set()
_choosing = threading.Lock()


def send(action_id: int) -> None:
    if not (action := claim.find_due(action_id)):
        return
    lane = Lane(destinations.of(action), None if action.batch_id else action.workflow)
    work = partial(_send_all, lane) if lane.of_batches else partial(_send_one, action)
    while shares.take(lane):
        try:
            work()
        finally:
            is_wanted = shares.give_back(lane)
        if not is_wanted:
            return
        work = partial(_send_all, lane)


def due(*, of_batches: bool, most: int) -> list[tuple[int, datetime]]:
    """So many for each lane, so that a backlog for one hides none of another's."""
    if not _any_due(clock.now()):
        return []
    place = Window(RowNumber(), partition_by=[destinations.IN_SQL, "workflow"], order_by="due_at")
    first = _sendable(of_batches).annotate(place=place).filter(place__lte=most).order_by("due_at")
    return [(pk, at) for pk, at in first.values_list("pk", "due_at") if at]


@prepared.query
def _any_due(now: datetime) -> QuerySet[Action, tuple[int]]:
    return Action.objects.filter(due_at__lte=now).values_list("pk")[:1]


def _sendable(of_batches: bool) -> QuerySet[Action]:
    return claim.sendable(of_batches=of_batches).filter(batch__isnull=not of_batches)


def _send_one(action: Action) -> None:
    with _choosing:
        if action.pk in _in_hand:
            return
        _in_hand.add(action.pk)
    try:
        claim.attend_to(action)
    finally:
        _in_hand.discard(action.pk)


def _send_all(lane: Lane) -> None:
    """An action that makes no headway, or raises, is left for the sweep. It must not hold up those behind it."""
    last_turn, tried, left, trouble = 0, set[tuple[int, int]](), set[int](), None
    while not heartbeat.stopping.is_set() and (chosen := _choose(lane, last_turn, left)):
        pk, last_turn, revision = chosen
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


def _choose(lane: Lane, last_turn: int, left: set[int]) -> tuple[int, int, int] | None:
    """The first action that is due in the next batch, or of the next person."""
    turn = "batch_id" if lane.of_batches else "requester_id"
    with _choosing:
        free = (
            _sendable(lane.of_batches)
            .alias(destination=destinations.IN_SQL)
            .filter(destination=lane.destination, **({} if lane.of_batches else {"workflow": lane.workflow}))
            .exclude(pk__in=[*_in_hand, *left])
            .order_by(turn, "due_at")
            .values_list("pk", turn, "revision")
        )
        if chosen := free.filter(**{f"{turn}__gt": last_turn}).first() or free.first():
            _in_hand.add(chosen[0])
        return chosen


SEND = Job(SEND_JOB, SENDING, send, partial(due, of_batches=False, most=50))
SEND_BATCHES = Job(BATCH_JOB, SENDING, send, partial(due, of_batches=True, most=2))
