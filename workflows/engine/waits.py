"""How a wait ends: with a value or, at its deadline, with None."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from workflows.engine import branches
from workflows.engine.locks import lock_run
from workflows.models import Wait
from workflows.support import clock, codec, prepared


@transaction.atomic(savepoint=False)
def resolve(wait_id: int, value: Any) -> bool:
    """End a wait and wake its branch. The first answer stands: False means that the wait had already ended."""
    [(run_id, branch_id, lineage)] = _place(wait_id)
    run = lock_run(run_id)
    closing = {"status": Wait.Status.RESOLVED, "resolution_json": codec.dumps(value), "closed_at": clock.now()}
    if not prepared.update(Wait, {"id": wait_id, "status": Wait.Status.OPEN}, **closing):
        return False
    branches.wake(run, branch_id, lineage)
    return True


@prepared.query
def _place(wait_id: int) -> QuerySet[Wait, tuple[int, int, str]]:
    return Wait.objects.filter(pk=wait_id).values_list("run", "attempt__branch", "attempt__branch__lineage")


def expire_due() -> None:
    due = Wait.objects.filter(status=Wait.Status.OPEN, due_at__lte=clock.now())
    for wait_id, run_id in due.order_by("due_at").values_list("pk", "run")[:200]:
        with transaction.atomic():
            lock_run(run_id)
            if due.filter(pk=wait_id).exists():
                resolve(wait_id, None)
