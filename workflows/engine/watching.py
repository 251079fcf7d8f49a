"""Noting that a person has a run's page open, so that its work goes first. See `turns`."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db import OperationalError, transaction
from django.db.models import Q, QuerySet

from workflows.models import Branch, Run
from workflows.support import clock, prepared

LASTS = timedelta(seconds=20)


def note(run_id: int, status: str) -> None:
    """This writes only while the run waits for a worker, and then seldom, however many pages poll."""
    now = clock.now()
    if status not in (Run.Status.WAITING, *Run.FINAL) and _queued_unwatched(run_id, now, now + LASTS / 2):
        # A database that can't be written to must not keep the page from being read.
        with suppress(OperationalError), transaction.atomic():
            if Run.objects.select_for_update(no_key=True, skip_locked=True).filter(pk=run_id).exists():
                Run.objects.filter(pk=run_id).update(watched_until=now + LASTS)


@prepared.query
def _queued_unwatched(run_id: int, now: datetime, until: datetime) -> QuerySet[Branch, tuple[int]]:
    queued = Branch.objects.filter(run=run_id, status=Branch.Status.READY, due_at__lte=now)
    return queued.filter(Q(run__watched_until=None) | Q(run__watched_until__lt=until)).values_list("pk")[:1]
