"""Forgetting what is old. Audit entries stay, and still verify, because they hold a payload's hash and not its text."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import SET_NULL, ForeignObjectRel, QuerySet

from approvals import audit
from approvals.models import Action
from approvals.retention import blank_payloads
from approvals.statuses import OPEN
from workflows.mail.outbox import SavedMail
from workflows.models import Attempt, Branch, Run
from workflows.notices.models import Notice
from workflows.runtime import slices
from workflows.support import clock
from workflows.triggers.models import Arrival

# Small, because SQLite's other writers wait while a batch is deleted. A run's rows are its branches and attempts.
RUNS_AT_ONCE, ROWS_AT_ONCE = 25, 200


@dataclass(frozen=True)
class Pruned:
    runs: int
    payloads: int
    emails: int


def prune(days: float) -> Pruned:
    before = clock.now() - timedelta(days=days)
    runs = sum(slices.paced(iter(partial(delete_some_runs, before), None)))
    return Pruned(runs, blank_payloads(before), _delete_emails(before))


def prune_by_setting() -> None:
    if settings.COUNTERSIGN_RETENTION_DAYS:
        prune(settings.COUNTERSIGN_RETENTION_DAYS)


def _old_runs(before: datetime) -> QuerySet[Run]:
    unsettled = Action.objects.filter(status__in=OPEN, run__isnull=False).values("run")
    return Run.objects.filter(created_at__lt=before, finished_at__lt=before).exclude(pk__in=unsettled)


@transaction.atomic
def delete_some_runs(before: datetime) -> int | None:
    """How many are gone, which is 0 after a piece of a large one. None if there are no more."""
    # Locked, so that a run which someone is retrying at this moment is passed over.
    oldest = _old_runs(before).order_by("created_at").select_for_update(skip_locked=True)
    found = list(oldest.values_list("pk", "public_id")[:RUNS_AT_ONCE])
    if not found:
        return None
    ids, rows = {}, 0
    for pk, public_id in found:
        rows += sum(model.objects.filter(run=pk)[: ROWS_AT_ONCE + 1].count() for model in (Branch, Attempt))
        if rows > ROWS_AT_ONCE:
            break
        ids[pk] = public_id
    if ids:
        Run.objects.filter(pk__in=ids).delete()
        audit.record(None, "runs.pruned", runs=list(ids.values()))
    else:
        _delete_a_piece(found[0][0])
    return len(ids)


def _delete_a_piece(run_id: int) -> None:
    """The newest rows first, since deleting a fork would take all its branches with it."""
    if Run.objects.filter(pk=run_id, pruned_at=None).update(pruned_at=clock.now(), idempotency_key=None):
        _unlink(run_id)
    forked = Branch.objects.filter(run=run_id).exclude(fork=None, undoes=None)
    if not _delete_newest(forked, ROWS_AT_ONCE // 4):
        _delete_newest(Attempt.objects.filter(run=run_id), ROWS_AT_ONCE)


def _unlink(run_id: int) -> None:
    """Whatever names the run lets go of it now, or its page would lead to one that can't be opened."""
    Arrival.objects.filter(run=run_id).delete()
    for link in Run._meta.get_fields(include_hidden=True):
        if isinstance(link, ForeignObjectRel) and link.on_delete is SET_NULL:
            link.related_model._base_manager.filter(**{link.field.name: run_id}).update(**{link.field.name: None})


def _delete_emails(before: datetime) -> int:
    # What started a run goes with the run. Each mark stays, so that none of it is ever taken for new.
    _delete_all(Arrival.objects.filter(run=None, received_at__lt=before).exclude(outcome=Arrival.Outcome.QUEUED))
    unsent = [Notice.Status.PENDING, Notice.Status.HELD]
    _delete_all(Notice.objects.filter(created_at__lt=before).exclude(status__in=unsent))
    return _delete_all(SavedMail.objects.filter(created_at__lt=before))


def _delete_all(rows: QuerySet[Any]) -> int:
    return sum(slices.paced(iter(partial(_delete_newest, rows, ROWS_AT_ONCE), 0)))


def _delete_newest(rows: QuerySet[Any], most: int) -> int:
    if ids := list(rows.order_by("-pk").values_list("pk", flat=True)[:most]):
        with transaction.atomic():
            rows.filter(pk__in=ids).only("pk").delete()
    return len(ids)
