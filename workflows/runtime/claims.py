"""Claiming a row of background work, and trying it again later.

A claim raises a counter on the row, its fence. Later writes name that number, so an overtaken worker changes nothing.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model, QuerySet

from workflows.runtime import heartbeat
from workflows.runtime.jobs import Job
from workflows.support import prepared

Row = TypeVar("Row", bound=Model)


@transaction.atomic(savepoint=False)
def take(row: Model, fence: str, *, if_same: Sequence[str] = (), **changes: Any) -> bool:
    """Raise the fence and make the changes, if the fence and the fields in `if_same` are still as they were read."""
    seen = {name: getattr(row, name) for name in ("id", fence, *if_same)}
    setattr(row, fence, seen[fence] + 1)
    return bool(prepared.update(type(row), seen, **{fence: seen[fence] + 1}, **changes))


def held(row: Row, fence: str) -> QuerySet[Row]:
    """The row, until somebody else claims it."""
    return type(row)._default_manager.filter(pk=row.pk, **{fence: getattr(row, fence)})


def wait_after(tries: int, waits: Sequence[float]) -> float | None:
    """Seconds until the next try, after that many. None once the waits are used up."""
    return waits[max(tries - 1, 0)] if tries <= len(waits) else None


def one_at_a_time(
    name: str, queue: str, due: Callable[[], QuerySet[Row]], *, by: str, attend: Callable[[Row], None]
) -> Job:
    """A job that attends to every due row in order of the time `by`. A silent server can hold only one thread."""
    turn = threading.Lock()

    def run(_woken_for: int) -> None:
        if turn.acquire(blocking=False):
            try:
                while not heartbeat.stopping.is_set() and (row := due().order_by(by).first()):
                    attend(row)
            finally:
                turn.release()

    return Job(name, queue, run, lambda: list(due().order_by(by).values_list("pk", by)[:1]))
