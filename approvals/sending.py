"""From `approved` to `executing`: claim the action, read its facts again, pass the gate and commit the intent.

No transaction is open while facts are read or the call is made. A sender that loses its lease changes nothing before
the point of no return; after it, all that it can add is a late receipt.
"""

import logging
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext_noop

from approvals import deadlines, delivering, drafts, facts, gate, wording
from approvals.audit.chain import record_on
from approvals.authority import Authority
from approvals.kinds.base import Kind
from approvals.locks import locked
from approvals.models import Action, Delivery, Switches, Version
from approvals.statuses import Status
from approvals.transitions import SEND_JOB, move, save
from approvals.wording import Reason
from workflows import clock
from workflows.engine import heartbeat, sweep
from workflows.engine.jobs import SENDING, Job
from workflows.people import speaking_as

log = logging.getLogger(__name__)

FACTS_CHANGED = Reason(gettext_noop("The facts changed after this was drafted, so it was not sent."))


def due() -> list[tuple[int, datetime]]:
    found = list(_claimable().order_by("due_at").values_list("pk", "due_at", "status")[:200])
    paused = bool(found) and Switches.read().paused
    return [(pk, at) for pk, at, status in found if at and not (paused and status == Status.APPROVED)]


def attend(action_id: int) -> None:
    if heartbeat.stopping.is_set() or not (action := _claim(action_id)):
        return
    held = Action.objects.filter(pk=action.pk, fence=action.fence)
    with heartbeat.holding(held.all), speaking_as(action.requester):
        if action.status == Status.OUTCOME_UNKNOWN:
            delivering.look_up(action)
        elif started := _start(action):
            delivering.deliver(*started)


@sweep.every(1)
def recover() -> None:
    deadlines.for_each_past("lease_until", delivering.sender_lost, status=Status.EXECUTING)
    # Countersign never writes such a row. The gate will say so, where otherwise it would sit as "approved" for ever.
    unscheduled = Action.objects.filter(status=Status.APPROVED, due_at=None)
    if unscheduled.exists():
        with transaction.atomic():
            unscheduled.update(due_at=clock.now())


def _claimable() -> QuerySet[Action]:
    now = clock.now()
    free = Q(lease_until=None) | Q(lease_until__lte=now)
    return Action.objects.filter(free, due_at__lte=now, status__in=[Status.APPROVED, Status.OUTCOME_UNKNOWN])


@transaction.atomic
def _claim(action_id: int) -> Action | None:
    claimable = _claimable().filter(pk=action_id)
    if Switches.read().paused:
        claimable = claimable.exclude(status=Status.APPROVED)
    if not claimable.update(fence=F("fence") + 1, lease_until=heartbeat.lease_until()):
        return None
    return Action.objects.select_related("requester", "run", "wait").get(pk=action_id)


def _start(claimed: Action) -> tuple[Action, Kind, Delivery] | None:
    fresh, trouble = None, ""
    # Stored queries are run, and stored values rebuilt, only once their seal has been checked.
    if claimed.current.is_intact:
        try:
            model, fresh = drafts.model_of(claimed.current), facts.read_again(claimed)
        except Exception as error:
            log.warning("Could not read the facts of action %s: %r", claimed.public_id, error)
            trouble = str(error) or type(error).__name__

    with locked(claimed) as action:
        if action.fence != claimed.fence or action.status != Status.APPROVED:
            return None
        authority = Authority(action)
        if objection := gate.objection_to(action, authority):
            _turn_back(action, authority, objection)
        elif Switches.read().paused:
            action.lease_until = None
            save(action)
        elif fresh is None or action.current.seal != claimed.current.seal:
            _hold(action, authority, trouble)
        elif facts.changes(action.current.grounds, fresh):
            action.version += 1
            drafts.add_version(action, drafts.draft_of(action.current), fresh, Version.Cause.FACTS_CHANGED, None)
            move(action, Status.PENDING_APPROVAL, reason=FACTS_CHANGED, authority=authority)
        else:
            action.tries, action.lease_until = action.tries + 1, heartbeat.lease_until()
            move(action, Status.EXECUTING, authority=authority, fresh_facts=fresh)
            delivery = action.deliveries.create(
                idempotency_key=action.idempotency_key, past_return=not model.marks_point_of_no_return
            )
            return action, model, delivery
    return None


def _turn_back(action: Action, authority: Authority, objection: gate.Objection) -> None:
    if objection.status == Status.EXPIRED:
        action.deadline = clock.now()
    elif objection.status == Status.PENDING_APPROVAL:
        # With enough approvals left standing nobody would be asked, so then they all go.
        standing = [] if authority.approved_at() else [decision.pk for decision in authority.counting()]
        action.current.decisions.exclude(pk__in=standing).update(void=True)
    move(action, objection.status, reason=objection.reason, authority=authority)


def _hold(action: Action, authority: Authority, trouble: str) -> None:
    """Facts that can't be read are not facts that hold. Keep asking until the approval lapses."""
    reason = Reason(gettext_noop("Held, because its facts could not be read again: %(why)s"), why=trouble)
    is_news = action.why.get("template") != reason.recipe["template"]
    held_for = clock.now() - (authority.approved_at() or clock.now())
    action.why, action.lease_until = wording.to_stored(reason), None
    action.due_at = clock.now() + min(max(held_for / 2, timedelta(seconds=2)), timedelta(minutes=5))
    save(action)
    if is_news:
        record_on(action, None, "action.held", reason=reason)


SEND = Job(SEND_JOB, SENDING, attend, due)
