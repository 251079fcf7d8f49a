"""A foreach's item that ends, or begins to wait, hands its worker to the next, in the same commit.

One leaves and one comes in, so nothing else about the foreach or the run changes. That saves each item a message, a
commit and a count of its siblings.
"""

from django.db.models import QuerySet

from workflows.engine import branches, leases
from workflows.engine.position import Position
from workflows.models import Branch, Run
from workflows.support import clock, prepared

Status = Branch.Status


def read_ahead(item: Branch) -> None:
    _first.ahead(item.fork_id, Status.HELD)
    _first.ahead(item.fork_id, Status.READY)


def claim_next(position: Position, run: Run) -> leases.Claim | None:
    """The run is locked. None if the item that would be let in has begun before, which is for `branches` to handle."""
    held, queued = (next(iter(_first(position.branch.fork_id, status)), None) for status in (Status.HELD, Status.READY))
    if not (held and _is_fresh(held)) or run.ending or run.definition_id != position.run.definition_id:
        return None
    item, held.due_at = held, clock.now()
    if queued and _is_fresh(queued):  # Items begin in order.
        item = queued
        branches.make_ready(held)
    item.run, run.requester = run, position.run.requester
    return leases.lease(item, position.root)


def _is_fresh(item: Branch) -> bool:
    return not (item.fence or item.stopping)


@prepared.query
def _first(fork_id: int | None, status: str) -> QuerySet[Branch]:
    return Branch.objects.filter(fork=fork_id, status=status).order_by("index")[:1]
