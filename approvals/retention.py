"""Forgetting what old actions said. The audit trail holds only each payload's hash, so it still verifies."""

from datetime import datetime

from django.db.models import Q, QuerySet

from approvals.audit.chain import record_on
from approvals.models import Action, Batch, locked
from approvals.statuses import OPEN, Status
from approvals.transitions import save
from workflows.models import Run
from workflows.runtime import slices


def blank_payloads(before: datetime) -> int:
    """Blank the payloads, evidence and results of actions that ended before this time. Returns how many."""
    count = 0
    while batch := list(blankable(before).order_by("pk")[:200]):
        for found in slices.paced(batch):
            with locked(found) as action:
                if blankable(before).filter(pk=action.pk).exists():
                    blank(action)
                    save(action)
                    record_on(action, None, "action.blanked")
                    Batch.objects.filter(pk=action.batch_id or 0).update(reference="")
                    count += 1
    return count


def blankable(before: datetime) -> QuerySet[Action]:
    """While its run goes on, an action may yet be read by a later step, or undone."""
    ended = Action.objects.filter(Q(run=None) | Q(run__status__in=Run.FINAL), blanked=False, changed_at__lt=before)
    return ended.exclude(status__in=[*OPEN, Status.COMPENSATING])


def blank(action: Action) -> None:
    """The caller holds its lock, saves the row and records why."""
    action.versions.update(payload_json="", destination_json="", grounds_json="")
    action.deliveries.update(result_json="null", recipients=[], error="")
    action.title = action.recipients = action.label = action.reference = ""
    action.blanked = True
