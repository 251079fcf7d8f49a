"""Whether a run has moved, at little cost."""

from django.db.models import QuerySet

from workflows.models import Branch, Run
from workflows.support import prepared


def mark(run_id: int, revision: int, status: str) -> str:
    """It differs after any change. Read it before whatever it stands for.

    Every commit raises the run's revision but the one between two steps, which would take a tenth longer if it did.
    That gives its branch a newer attempt.
    """
    under_way = [] if status in (Run.Status.WAITING, *Run.FINAL) else _attempts_under_way(run_id)
    return f"{revision}.{sum(attempt or 0 for (attempt,) in under_way)}"


def of(run: Run) -> str:
    return mark(run.pk, run.revision, run.status)


@prepared.query
def _attempts_under_way(run_id: int) -> QuerySet[Branch, tuple[int | None]]:
    return Branch.objects.filter(run=run_id, status=Branch.Status.RUNNING).values_list("attempt")
