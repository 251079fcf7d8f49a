"""An action's audit entries, worded for people."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from approvals.audit.chain import entries_of
from approvals.models import Action, AuditEntry
from approvals.statuses import Status

ROUTINE = (Status.DRAFT, Status.VALIDATED, Status.EXECUTING)


@dataclass(frozen=True)
class Event:
    entry: AuditEntry
    label: str
    tone: str


def events_of(action: Action, *, brief: bool = False) -> list[Event]:
    entries = entries_of(action)
    if brief:
        entries = entries.exclude(status__in=ROUTINE).exclude(event="action.refused")
    return [Event(entry, label_of(entry), entry.status or "plain") for entry in entries]


def label_of(entry: AuditEntry) -> str:
    detail = entry.detail
    if detail.get("edited"):
        return _("Edited")
    if detail.get("approves") and entry.status == Status.PENDING_APPROVAL:
        return _("Approved; more approvals are needed")
    if detail.get("retried") or detail.get("settled") == "resend":
        return _("Asked to send again")
    if settled := detail.get("settled"):
        return _("Settled as done") if settled == "completed" else _("Settled as not done")
    if entry.status == Status.APPROVED and not entry.actor and "automatic" not in detail:
        return _("Not sent yet")
    if entry.status in Status.values:
        return str(Status(entry.status).label)
    return {
        "action.refused": _("Attempt refused"),
        "attempt.refused": _("Attempt refused"),
        "action.held": _("Held"),
        "action.escalated": _("Passed to the fallback group"),
        "action.late_receipt": _("Late receipt"),
        "action.blanked": _("Payload removed"),
    }.get(entry.event, entry.event)
