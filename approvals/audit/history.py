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
        entries = entries.exclude(status=Status.PENDING_APPROVAL, actor="", reason="")
    return [event_of(entry) for entry in entries]


def event_of(entry: AuditEntry) -> Event:
    return Event(
        entry, label_of(entry), entry.status or ("bad" if entry.event.endswith((".refused", ".bounced")) else "plain")
    )


def label_of(entry: AuditEntry) -> str:
    detail = entry.detail
    if detail.get("edited"):
        return _("Edited")
    if detail.get("approves") and entry.status == Status.PENDING_APPROVAL:
        return _("Approved; more approvals are needed")
    if detail.get("batch"):
        return _("Approved in a batch of %(n)d") % {"n": detail["batch"]}
    if detail.get("retried") or detail.get("settled") == "resend":
        return _("Asked to send again")
    if settled := detail.get("settled"):
        return _("Settled as done") if settled == "completed" else _("Settled as not done")
    if token := detail.get("claimed_with"):
        return _("Claimed with the token %(token)s") % {"token": token}
    if detail.get("partly_sent"):
        return _("Partly sent")
    if entry.status == Status.APPROVED and not entry.actor and not detail.keys() & {"automatic", "completed_by_policy"}:
        return _("Not sent yet")
    if entry.status in Status.values:
        return str(Status(entry.status).label)
    return {
        "action.refused": _("Attempt refused"),
        "attempt.refused": _("Attempt refused"),
        "action.held": _("Held"),
        "action.escalated": _("Passed to the fallback group"),
        "action.late_receipt": _("Late receipt"),
        "action.bounced": _("Bounced"),
        "action.blanked": _("Payload removed"),
        "action.erased": _("Someone's data erased"),
        "erasure.begun": _("Erasure begun"),
        "erasure.ended": _("Erasure ended"),
        "policy.added": _("Policy added"),
        "policy.changed": _("Policy changed"),
        "policy.removed": _("Policy removed"),
        "policy.switched": _("Switch changed"),
        "rule.added": _("Rule added"),
        "rule.changed": _("Rule changed"),
        "rule.removed": _("Rule removed"),
        "endpoint.added": _("Endpoint registered"),
        "endpoint.removed": _("Endpoint removed"),
        "tool_server.added": _("Tool server registered"),
        "tool_server.removed": _("Tool server removed"),
        "tool.marked": _("Tool marked"),
        "tool.changed": _("Tool changed by its server"),
        "tool.read": _("Reading tool used"),
        "guidance.restored": _("Went back to earlier guidance"),
        "trigger.added": _("Trigger added"),
        "trigger.changed": _("Trigger changed"),
        "trigger.removed": _("Trigger removed"),
        "user.added": _("Person added"),
        "user.changed": _("Person changed"),
        "user.password_link": _("Password link made"),
        "user.password_changed": _("Password changed"),
        "user.factor_added": _("Second factor added"),
        "user.factor_removed": _("Second factor removed"),
        "user.factors_reset": _("Second factors reset"),
        "user.recovery_code_used": _("Recovery code used"),
        "user.recovery_codes_replaced": _("New recovery codes made"),
        "user.identity_linked": _("Single sign-on connected"),
        "user.identity_unlinked": _("Single sign-on disconnected"),
        "user.sign_in_changed": _("Rules for signing in changed"),
        "user.away": _("Away"),
        "user.back": _("Back now"),
        "group.added": _("Group added"),
        "group.removed": _("Group removed"),
        "token.issued": _("Token issued"),
        "token.revoked": _("Token revoked"),
        "backup.restored": _("Restored from a backup"),
        "action.restored": _("Restored from a backup"),
        "user.email_claimed": _("Email to be confirmed"),
        "runs.pruned": _("Old runs deleted"),
    }.get(entry.event, entry.event)
