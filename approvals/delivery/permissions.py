"""An action that its proposer carries out. It passes the same gate, once, and the proposer's report is its receipt."""

from datetime import timedelta
from typing import Any

from django.utils.translation import gettext_noop

from approvals import guards
from approvals.audit.chain import refusals_recorded
from approvals.delivery import claim as sender
from approvals.delivery import receipts
from approvals.models import Action, Delivery, locked
from approvals.proposals import drafts
from approvals.reasons import Reason, refuse
from approvals.review import deadlines
from approvals.statuses import Status
from approvals.transitions import move
from workflows.support import codec
from workflows.support.people import Role, User, require_role
from workflows.support.refusals import Conflict, NotAllowed

REPORT_SECONDS, LONGEST_REPORT_SECONDS = 3600, 86400
REPORTED = {
    Status.COMPLETED: gettext_noop("The agent reports that it did this."),
    Status.FAILED: gettext_noop("The agent reports that this failed. Part of it may have been done."),
}


def claim(action: Action, user: User, token: str, report_within: int = REPORT_SECONDS) -> Action:
    with refusals_recorded(user, "claim", action):
        _require_proposer(action, user)
        deadlines.expire_if_overdue(action)
        how = {"actor": user, "lease": timedelta(seconds=report_within), "claimed_with": token}
        if action.status == Status.APPROVED and (started := sender.start(action, **how)):
            return started[2].action
        raise refuse(Conflict, _why_not(Action.objects.get(pk=action.pk)))


def report(action: Action, user: User, outcome: str, result: Any = None) -> Action:
    """The same report again changes nothing. One that comes late settles an unknown outcome."""
    with refusals_recorded(user, "report", action), locked(action) as action:
        _require_proposer(action, user)
        drafts.require_storable(result)
        target, delivery = Status(outcome), action.deliveries.select_for_update().order_by("pk").last()
        if not delivery:
            raise refuse(Conflict, Reason(gettext_noop("This has not been claimed, so there is nothing to report.")))
        if action.status == target and delivery.result_json == codec.dumps(result):
            return action
        if action.status not in (Status.EXECUTING, Status.OUTCOME_UNKNOWN):
            raise refuse(Conflict, Reason(gettext_noop("Its outcome has already been recorded.")))
        found = Delivery.Outcome.DONE if target == Status.COMPLETED else Delivery.Outcome.NOT_DONE
        receipts.keep(delivery, receipts.Receipt(found, result))
        move(action, target, user if action.status == Status.EXECUTING else None, Reason(REPORTED[target]))
    return action


def _require_proposer(action: Action, user: User) -> None:
    require_role(user, Role.MEMBER)
    if user != action.requester:
        raise refuse(NotAllowed, guards.NOT_THE_PROPOSER)
    if not action.is_left_to_proposer:
        raise refuse(Conflict, Reason(gettext_noop("This is not a permission. Countersign carries it out itself.")))


def _why_not(action: Action) -> str:
    if action.deliveries.exists():
        return Reason(gettext_noop("This permission has already been used."))
    if action.status == Status.APPROVED and not action.is_held:
        return Reason(gettext_noop("This can't be used just now. An admin may have paused all sending."))
    why = gettext_noop("This can't be used. Its status is “%(status)s”. %(why)s")
    return Reason(why, status=action.status, why=action.reason)
