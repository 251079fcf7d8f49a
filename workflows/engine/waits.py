"""How a wait ends: with a value or, at its deadline, with None."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from workflows.engine import branches
from workflows.engine.locks import lock_run
from workflows.models import Wait
from workflows.support import clock, codec, prepared


@transaction.atomic(savepoint=False)
def resolve(wait: Wait, value: Any) -> bool:
    """End a wait and wake its branch. The first answer stands: False means that the wait had already ended."""
    read_ahead(wait.pk)
    lock_run(wait.run_id)
    return resolve_locked(wait.pk, value)


def resolve_locked(wait_id: int, value: Any) -> bool:
    """For a caller that holds the run's lock."""
    for run_id, branch_id, lineage in _if_open(wait_id):
        closing = {"status": Wait.Status.RESOLVED, "resolution_json": codec.dumps(value), "closed_at": clock.now()}
        prepared.write(Wait, {"id": wait_id}, **closing)
        branches.wake(run_id, branch_id, lineage)
        return True
    return False


def read_ahead(wait_id: int) -> None:
    _if_open.ahead(wait_id)


@prepared.query
def _if_open(wait_id: int) -> QuerySet[Wait, tuple[int, int, str]]:
    still_open = prepared.by_id(Wait.objects.all(), id=wait_id, status=Wait.Status.OPEN)
    return still_open.values_list("run", "attempt__branch", "attempt__branch__lineage")


def expire_due() -> None:
    due = Wait.objects.filter(status=Wait.Status.OPEN, due_at__lte=clock.now())
    for wait_id, run_id in due.order_by("due_at").values_list("pk", "run")[:200]:
        with transaction.atomic():
            lock_run(run_id)
            if due.filter(pk=wait_id).exists():
                resolve_locked(wait_id, None)
