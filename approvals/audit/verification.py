"""Checking the chain, and checkpoints: signed statements of where it ended, to be kept somewhere else."""

import json
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals import signing
from approvals.audit.chain import entries_of, in_order
from approvals.models import Action, AuditEntry, AuditHead
from workflows.support import clock
from workflows.support.refusals import Conflict, Invalid

MOST_PROBLEMS = 20


@dataclass
class Report:
    entries: int = 0
    problems: list[str] = field(default_factory=list)

    @property
    def sentences(self) -> list[str]:
        if self.problems:
            return [_("The audit trail does not hold."), *self.problems]
        holds = ngettext("The audit trail holds: %(n)d entry.", "The audit trail holds: %(n)d entries.", self.entries)
        return [holds % {"n": self.entries}]


def checkpoint() -> dict[str, Any]:
    head = AuditHead.objects.filter(pk=1).first() or AuditHead()
    if not (head.is_intact and _reaches(head.number, head.last)) if head.pk else AuditEntry.objects.exists():
        raise Conflict(_("The end of the audit trail was altered, so it cannot be signed. Verify the trail."))
    statement = {"number": head.number, "last": head.last, "at": clock.now().isoformat(timespec="seconds")}
    return {**statement, "signature": signing.sign("checkpoint", statement)}


def read_checkpoint(data: bytes) -> dict[str, Any]:
    try:
        found = json.loads(data)
        statement = {name: found[name] for name in ("number", "last", "at")}
        genuine = signing.same(found["signature"], signing.sign("checkpoint", statement))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Invalid(_("That file is not a checkpoint. Use one that was exported from the audit trail.")) from None
    if not genuine:
        raise Invalid(_("That checkpoint was altered, or was signed with another key."))
    return statement


def verify(against: dict[str, Any] | None = None) -> Report:
    """Safe while others append: the head is read first, and entries are only ever added after it."""
    oldest = Action.objects.order_by("pk").first()
    had_records = bool(oldest) or AuditEntry.objects.exists()
    head = AuditHead.objects.filter(pk=1).first()
    report = Report()
    number, signature = 0, ""
    for entry in in_order(AuditEntry.objects.all()):
        report.entries += 1
        if (problem := _problem_with(entry, number, signature)) and len(report.problems) < MOST_PROBLEMS:
            report.problems.append(problem)
        number, signature = entry.number, entry.signature

    if not head.is_intact if head else had_records:
        report.problems.append(_("The record of where the trail ends was altered or removed."))
    elif head and not _reaches(head.number, head.last):
        report.problems.append(_("The trail should reach entry %(number)d, but was cut off.") % {"number": head.number})
    elif oldest and not entries_of(oldest).exists():
        report.problems.append(_("The trail was emptied and begun again: it says nothing of the first action."))
    if against and not _reaches(against["number"], against["last"]):
        report.problems.append(
            _("The trail no longer holds entry %(number)d as it was at the checkpoint of %(at)s: it was cut off.")
            % against
        )
    return report


def _problem_with(entry: AuditEntry, last_number: int, last_signature: str) -> str:
    if entry.number != last_number + 1:
        return _("Entries were removed between %(a)d and %(b)d.") % {"a": last_number, "b": entry.number}
    if not entry.is_intact:
        return _("Entry %(number)d was altered or moved, or was signed with another key.") % {"number": entry.number}
    if entry.previous != last_signature:
        return _("Entry %(number)d does not follow the one before it.") % {"number": entry.number}
    return ""


def _reaches(number: int, signature: str) -> bool:
    return number == 0 or AuditEntry.objects.filter(number=number, signature=signature).exists()
