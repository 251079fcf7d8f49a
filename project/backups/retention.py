"""Forgetting what is old. Audit entries stay, and still verify, because they hold a payload's hash and not its text."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from approvals import audit
from approvals.models import Action
from approvals.retention import blank_payloads
from approvals.statuses import OPEN
from workflows.mail.outbox import SavedMail
from workflows.models import Run
from workflows.notices.models import Notice
from workflows.support import clock
from workflows.triggers.models import Arrival

# Small, because SQLite's other writers wait while a batch is deleted.
BATCH = 25


@dataclass(frozen=True)
class Pruned:
    runs: int
    payloads: int
    emails: int


def prune(days: float, *, most_batches: int | None = None) -> Pruned:
    before = clock.now() - timedelta(days=days)
    runs = batches = 0
    while batches != most_batches and (deleted := _delete_some_runs(before)):
        runs, batches = runs + deleted, batches + 1
    return Pruned(runs, blank_payloads(before), _delete_emails(before))


def prune_by_setting() -> None:
    """A little at a time: the scheduler's other passes wait for this one."""
    if settings.COUNTERSIGN_RETENTION_DAYS:
        prune(settings.COUNTERSIGN_RETENTION_DAYS, most_batches=20)


def _old_runs(before: datetime) -> QuerySet[Run]:
    unsettled = Action.objects.filter(status__in=OPEN, run__isnull=False).values("run")
    return Run.objects.filter(created_at__lt=before, finished_at__lt=before).exclude(pk__in=unsettled)


@transaction.atomic
def _delete_some_runs(before: datetime) -> int:
    # Locked, so that a run which someone is retrying at this moment is passed over.
    oldest = _old_runs(before).order_by("created_at").select_for_update(skip_locked=True)
    ids = dict(oldest.values_list("pk", "public_id")[:BATCH])
    if ids:
        Run.objects.filter(pk__in=ids).delete()
        audit.record(None, "runs.pruned", runs=list(ids.values()))
    return len(ids)


@transaction.atomic
def _delete_emails(before: datetime) -> int:
    # What started a run goes with the run. Each mark stays, so that none of it is ever taken for new.
    Arrival.objects.filter(run=None, received_at__lt=before).exclude(outcome=Arrival.Outcome.QUEUED).delete()
    Notice.objects.filter(created_at__lt=before).exclude(
        status__in=[Notice.Status.PENDING, Notice.Status.HELD]
    ).delete()
    return SavedMail.objects.filter(created_at__lt=before).only("pk").delete()[1].get(SavedMail._meta.label, 0)
