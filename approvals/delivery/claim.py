"""From `approved` to `executing`: read the facts again, pass the gate and commit the intent.

No transaction is open while facts are read or the call is made. A sender that loses its lease changes nothing before
the point of no return; after it, all that it can add is a late receipt.
"""

import logging
from contextlib import nullcontext
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, Q, QuerySet
from django.utils.translation import gettext_noop

from approvals import gate, reasons
from approvals.audit.chain import record_on
from approvals.delivery import backoff, outside_call, pace, receipts, time_limit
from approvals.kinds.base import Kind, Sending
from approvals.models import Action, Delivery, Switches, Version, locked, remainder
from approvals.models.actions import FACTS_CHANGED, HELD, with_current
from approvals.models.policies import kinds_left_to_proposer
from approvals.models.records import spelled_out
from approvals.policy.authority import Authority
from approvals.proposals import drafts, facts
from approvals.reasons import Reason
from approvals.review import deadlines
from approvals.statuses import Status
from approvals.transitions import move, save
from workflows.runtime import claims, heartbeat, outages
from workflows.support import clock, correlation, prepared
from workflows.support.people import speaking_as
from workflows.support.refusals import Conflict

log = logging.getLogger(__name__)

READING_SECONDS = 120
# Facts that have been out of reach this long are unlikely to come back by themselves.
LONGEST_HOLD = timedelta(hours=1)
UNREADABLE = gettext_noop("Its facts can no longer be read, so it was not sent. %(why)s")


def sendable(*, of_batches: bool) -> QuerySet[Action]:
    switches = Switches.read()
    statuses = [Status.OUTCOME_UNKNOWN] if switches.paused else [Status.OUTCOME_UNKNOWN, Status.APPROVED]
    return (
        _free(clock.now())
        .filter(spelled_out("status", statuses))
        .exclude(pace.waiting(switches, of_batches=of_batches))
    )


def find_due(action_id: int) -> Action | None:
    return with_current(_if_free(action_id, clock.now()))


def attend(action_id: int) -> None:
    if action := find_due(action_id):
        attend_to(action)


def attend_to(action: Action) -> None:
    if heartbeat.stopping.is_set():
        return
    # Where nothing slow comes before the gate, passing it is the claim.
    is_slow = action.status == Status.OUTCOME_UNKNOWN or facts.need_reading(action.current)
    if is_slow and not _claim(action):
        return
    held = partial(_leased, action.pk, action.fence)
    tracing = correlation.using((action.run or action).public_id)
    with heartbeat.holding(held), speaking_as(action.requester), tracing:
        if action.status == Status.OUTCOME_UNKNOWN and not receipts.next_repeat(action):
            outside_call.look_up(action)
        elif started := start(action):
            backoff.note(action, outside_call.deliver(action, *started))


def _leased(action_id: int, fence: int) -> QuerySet[Action]:
    return Action.objects.filter(pk=action_id, fence=fence, lease_until__isnull=False)


def recover() -> None:
    if not outages.has_just_ended():
        deadlines.for_each_past("lease_until", receipts.sender_lost, status=Status.EXECUTING)
    # Countersign never writes such a row. The gate will say so, where otherwise it would sit as "approved" for ever.
    unscheduled = Action.objects.filter(status=Status.APPROVED, due_at=None).exclude(kind__in=kinds_left_to_proposer())
    if unscheduled.exists():
        with transaction.atomic():
            unscheduled.update(due_at=clock.now())


def _free(now: datetime) -> QuerySet[Action]:
    unleased = Q(lease_until=None) | Q(lease_until__lte=now)
    return Action.objects.filter(unleased, ~backoff.resting(now), due_at__lte=now)


@prepared.query
def _if_free(action_id: int, now: datetime) -> QuerySet[Version]:
    sendable = _free(now).filter(pk=action_id, status__in=[Status.APPROVED, Status.OUTCOME_UNKNOWN])
    versions = Version.objects.filter(Exists(sendable), action=action_id).order_by("-number")
    whole = versions.select_related("action__requester", "action__run")
    return whole.defer("action__run__input_json", "action__run__result_json")[:1]


@transaction.atomic
def _claim(action: Action) -> bool:
    """Lease it, if it is still as it was read."""
    if action.status == Status.APPROVED and Switches.read().paused:
        return False
    return claims.take(action, "fence", if_same=["revision"], lease_until=heartbeat.lease_until())


def start(claimed: Action, **how: Any) -> tuple[Kind, Sending, Delivery] | None:
    """None if it did not pass. `how` goes to `move`."""
    fresh, trouble = None, ""
    # Stored queries are run, and stored values rebuilt, only once their seal has been checked.
    if claimed.current.is_intact:
        try:
            model, fresh = drafts.model_of(claimed.current), _read_facts(claimed)
        except Exception as error:
            log.warning("Could not read the facts of action %s: %r", claimed.public_id, error)
            trouble = facts.cause_of(error, claimed)
    if fresh is not None and not _has_its_turn(claimed, fresh):
        return None

    with locked(claimed, gate.read_ahead, remainder.read_ahead) as action:
        if action.fence != claimed.fence or action.status != claimed.status:
            return None
        authority = Authority(action)
        fresh = fresh if action.current.seal == claimed.current.seal else None
        try:
            _pass_the_gate(action, authority, fresh, how)
        except Conflict:
            _stop_at_the_gate(action, authority, fresh, trouble)
            return None
        past_return = not model.marks_point_of_no_return
        sending = outside_call.sending_for(action, authority.counting())
        sending.recipients = remainder.dealt_with(action)
        intent = Delivery(action=action, idempotency_key=action.idempotency_key, past_return=past_return)
        intent.recipients = list(sending.recipients)
        return model, sending, prepared.insert(intent, later=True)


def _has_its_turn(claimed: Action, fresh: facts.Grounds) -> bool:
    """One that its facts will turn back uses up no turn."""
    if claimed.status != Status.APPROVED or facts.changes(claimed.current.grounds, fresh) or pace.take_turn(claimed):
        return True
    with transaction.atomic():
        claims.held(claimed, "fence").filter(status=Status.APPROVED).update(lease_until=None, fence=F("fence") + 1)
    return False


def _read_facts(action: Action) -> facts.Grounds:
    if not facts.need_reading(action.current):
        return action.current.grounds
    approved_at = Authority(action).approved_at() if action.is_held else None
    last_chance = bool(approved_at and clock.now() - approved_at >= LONGEST_HOLD)
    return time_limit.within(READING_SECONDS, partial(facts.read_again, action, last_chance=last_chance))


def _pass_the_gate(action: Action, authority: Authority, fresh: facts.Grounds | None, how: dict[str, Any]) -> None:
    is_repeat = action.status == Status.OUTCOME_UNKNOWN
    with transaction.atomic() if is_repeat else nullcontext():
        if is_repeat:
            action.deliveries.filter(outcome=Delivery.Outcome.UNKNOWN).update(outcome=Delivery.Outcome.REPEATED)
        move(action, Status.EXECUTING, authority=authority, fresh_facts=fresh, **how)


def _stop_at_the_gate(action: Action, authority: Authority, fresh: facts.Grounds | None, trouble: str) -> None:
    if action.status == Status.OUTCOME_UNKNOWN:
        receipts.leave_to_people(action, authority)
    elif objection := gate.objection_to(action, authority):
        _turn_back(action, authority, objection)
    elif fresh is None:
        _hold(action, authority, trouble)
    elif changes := facts.changes(action.current.grounds, fresh):
        problem = next((change.problem for change in changes if change.problem), "")
        action.version += 1
        drafts.add_version(action, drafts.draft_of(action.current), fresh, Version.Cause.FACTS_CHANGED, None)
        reason = Reason(UNREADABLE, why=problem) if problem else FACTS_CHANGED
        move(action, Status.PENDING_APPROVAL, reason=reason, authority=authority)
    elif action.lease_until:
        # Sending is paused.
        action.end_lease()
        save(action)


def _turn_back(action: Action, authority: Authority, objection: gate.Objection) -> None:
    if objection.status == Status.EXPIRED:
        action.deadline = clock.now()
    elif objection.status == Status.PENDING_APPROVAL:
        # With enough approvals left standing nobody would be asked, so then they all go.
        authority.void_all_but([] if authority.approved_at() else authority.counting())
    move(action, objection.status, reason=objection.reason, authority=authority)


def _hold(action: Action, authority: Authority, trouble: str) -> None:
    """Facts that can't be read are not facts that hold. Keep asking, ever less often."""
    reason, is_news = Reason(HELD, why=trouble), not action.is_held
    held_for = clock.now() - (authority.approved_at() or clock.now())
    action.why = reasons.to_stored(reason)
    action.end_lease()
    action.send_in(min(max(held_for / 2, timedelta(seconds=2)), timedelta(minutes=5)))
    save(action)
    if is_news:
        record_on(action, None, "action.held", reason=reason)
