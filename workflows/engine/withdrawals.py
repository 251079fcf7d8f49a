"""Withdrawing what stopped branches wait for, when they were too many for the transaction that stopped them."""

import logging
from collections.abc import Iterator

from django.db import transaction
from django.db.models import QuerySet

from workflows.engine import branches
from workflows.engine.locks import lock_run
from workflows.models import Branch
from workflows.runtime import outages, slices
from workflows.support import prepared
from workflows.support.people import speaking_as

log = logging.getLogger(__name__)

AT_ONE_COMMIT = 5


def work_through() -> None:
    failed = set[int]()
    for run_id in slices.paced(_in_turn(failed)):
        try:
            withdraw_some(run_id)
        except Exception as error:
            if outages.is_outage(error):
                raise
            log.exception("Could not stop run %s; the next sweep will try again", run_id)
            failed.add(run_id)


def _in_turn(but: set[int]) -> Iterator[int]:
    """So that a small run does not wait for a large one."""
    while run_ids := {run_id for (run_id,) in _runs()} - but:
        yield from run_ids


@transaction.atomic
def withdraw_some(run_id: int) -> None:
    run = lock_run(run_id)
    # The newest first, which puts a branch before the one that forked it.
    asked = run.branches.filter(stop_asked_at__isnull=False).order_by("-pk")
    with speaking_as(run.requester):
        for pk in list(asked.values_list("pk", flat=True)[:AT_ONE_COMMIT]):
            prepared.write(Branch, {"id": pk}, stop_asked_at=None)
            # Read only now, since the end of one may have ended the next.
            branches.stop_waiting(run, Branch.objects.get(pk=pk))
    branches.update_status(run)


@prepared.query
def _runs() -> QuerySet[Branch, tuple[int]]:
    return Branch.objects.filter(stop_asked_at__isnull=False).values_list("run").distinct()
