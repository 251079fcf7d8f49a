"""Stopping the work that holds the text. What can't be stopped is left exactly as it is."""

import time

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.models import Action, locked
from approvals.reasons import Reason
from approvals.statuses import OPEN, Status
from approvals.transitions import move
from project.erasure.search import Found
from workflows.engine import branches
from workflows.engine.locks import lock_run
from workflows.models import Run
from workflows.runtime import presence
from workflows.runtime.jobs import RUNS

CANCELLED = Reason(gettext_noop("Cancelled to erase someone's data. Nothing was sent."))
STOPPABLE = (Status.PENDING_APPROVAL, Status.APPROVED)
UNSETTLED = (*OPEN, Status.COMPENSATING)
WAIT_SECONDS, LOOK_SECONDS = 5, 0.1


def stop(found: Found) -> bool:
    """Returns whether anything was open. Runs go first, or one would take its action's end for a rejection."""
    runs = set(Run.objects.exclude(status__in=Run.FINAL).values_list("pk", flat=True)) & found.runs
    for pk in sorted(runs):
        _stop_run(pk)
    actions = set(Action.objects.filter(status__in=STOPPABLE).values_list("pk", flat=True)) & found.actions
    for pk in sorted(actions):
        with locked(Action.objects.get(pk=pk)) as action:
            if action.status in STOPPABLE:
                move(action, Status.CANCELLED, reason=CANCELLED)
    _let_steps_end(runs)
    return bool(runs or actions)


@transaction.atomic
def _stop_run(pk: int) -> None:
    """Nothing is undone, since that would be an outside effect. A step under way is not abandoned: it still writes."""
    run = lock_run(pk)
    branches.halt(run, Run.Status.CANCELLED, _("Cancelled to erase someone's data."), undo=False)
    branches.update_status(run)


def _let_steps_end(runs: set[int]) -> None:
    until = time.monotonic() + WAIT_SECONDS
    busy = Run.objects.filter(status=Run.Status.RUNNING).exclude(ending="").values_list("pk", flat=True)
    while runs.intersection(busy.all()) and RUNS in presence.alive() and time.monotonic() < until:
        time.sleep(LOOK_SECONDS)
