"""The one protocol for waiting. Questions, timers and approvals are kinds that plug into it."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.engine import branches
from workflows.engine.locks import lock_run
from workflows.models import Wait
from workflows.support import clock, codec, prepared
from workflows.support.people import User


class WaitKind:
    """`open`, `cancel` and `expire` run inside a transaction, under the run's lock: no user code, no network."""

    name: str
    template = ""

    def open(self, wait: Wait) -> None:
        """The wait has just been stored. This may resolve it at once."""

    def cancel(self, wait: Wait) -> bool:
        """Withdraw what was asked. False means that it is too late, and the kind will resolve the wait when it can."""
        return True

    def expire(self, wait: Wait) -> None:
        """`due_at` has passed. This must resolve the wait or move its `due_at`."""
        resolve(wait.pk, None)

    def describe(self, wait: Wait) -> str:
        """One sentence for the run's banner."""
        raise NotImplementedError

    def context(self, wait: Wait, user: User) -> dict[str, Any]:
        """What `template` needs beside `wait`. With `hidden`, this person is not told what it is about."""
        return {}


class Timer(WaitKind):
    name = "timer"

    def describe(self, wait: Wait) -> str:
        return _("Sleeping.")


KINDS: dict[str, WaitKind] = {}


def register(kind: WaitKind) -> None:
    KINDS[kind.name] = kind


@transaction.atomic(savepoint=False)
def resolve(wait_id: int, value: Any) -> bool:
    """End a wait and wake its branch. The first answer stands: False means that the wait had already ended."""
    [(run_id, branch_id, fork_id)] = _place(wait_id)
    run = lock_run(run_id)
    closing = {"status": Wait.Status.RESOLVED, "resolution_json": codec.dumps(value), "closed_at": clock.now()}
    if not prepared.update(Wait, {"id": wait_id, "status": Wait.Status.OPEN}, **closing):
        return False
    branches.wake(run, branch_id, fork_id)
    return True


@prepared.query
def _place(wait_id: int) -> QuerySet[Wait, tuple[int, int, int | None]]:
    return Wait.objects.filter(pk=wait_id).values_list("run", "attempt__branch", "attempt__branch__fork")


def withdraw(attempt_id: int) -> bool:
    """Cancel the attempt's open wait, if its kind still can."""
    for wait in Wait.objects.filter(attempt=attempt_id, status=Wait.Status.OPEN):
        # Closed first, so that a kind whose cancelling ends in `resolve` doesn't wake the branch being stopped.
        row = Wait.objects.filter(pk=wait.pk)
        row.update(status=Wait.Status.CANCELLED, closed_at=clock.now())
        if not KINDS[wait.kind].cancel(wait):
            row.update(status=Wait.Status.OPEN, closed_at=None)
            return False
    return True


def expire_due() -> None:
    due = Wait.objects.filter(status=Wait.Status.OPEN, due_at__lte=clock.now())
    for wait_id, run_id in due.order_by("due_at").values_list("pk", "run")[:200]:
        with transaction.atomic():
            lock_run(run_id)
            for wait in due.filter(pk=wait_id):
                KINDS[wait.kind].expire(wait)
