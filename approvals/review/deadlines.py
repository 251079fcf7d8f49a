"""The passing of time: expiry, reminders and the fallback group."""

import logging
from collections.abc import Callable

from django.utils.translation import gettext_noop

from approvals import gate
from approvals.audit.chain import record_on
from approvals.guards import is_overdue
from approvals.models import Action, locked
from approvals.notices import announcements
from approvals.policy.authority import Authority
from approvals.reasons import Reason
from approvals.statuses import Status
from approvals.transitions import move, save
from workflows.support import clock

log = logging.getLogger(__name__)

BATCH = 200
UNANSWERED = Reason(gettext_noop("Nobody approved it before its deadline. Nothing was sent."))


def keep_deadlines() -> None:
    for_each_past("deadline", expire_if_overdue)
    for_each_past("fallback_at", _bring_in_fallback)
    for_each_past("remind_at", _remind)


def for_each_past(field: str, handle: Callable[[Action], None], **only: str) -> None:
    for action in Action.objects.filter(**{f"{field}__lte": clock.now()}, **only).order_by(field)[:BATCH]:
        try:
            handle(action)
        except Exception:
            log.exception("Could not attend to action %s; the next sweep will try again", action.public_id)


def expire_if_overdue(action: Action) -> None:
    if not is_overdue(action):
        return
    with locked(action) as action:
        if not is_overdue(action):
            return
        if action.status in (Status.PENDING_APPROVAL, Status.APPROVED):
            move(action, Status.EXPIRED, reason=gate.LAPSED if action.status == Status.APPROVED else UNANSWERED)
        else:
            action.deadline = None
            save(action)


def _bring_in_fallback(action: Action) -> None:
    with locked(action) as action:
        if not action.fallback_at or action.fallback_at > clock.now():
            return
        authority = Authority(action)
        group = authority.terms.policy.fallback_group
        action.fallback_at, action.escalated = None, bool(group)
        save(action)
        if group:
            why = Reason(gettext_noop("Nobody decided in time, so the group “%(group)s” can decide too."), group=group)
            record_on(action, None, "action.escalated", reason=why, rule=authority.terms.name)
            announcements.ask_reviewers(action, authority, occasion="fallback")


def _remind(action: Action) -> None:
    with locked(action) as action:
        if action.remind_at and action.remind_at <= clock.now():
            action.remind_at = None
            save(action)
            announcements.ask_reviewers(action, Authority(action), occasion="reminder")
