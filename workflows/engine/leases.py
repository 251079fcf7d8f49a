"""A claim on one branch. Each claim raises the branch's fence, and every write checks it.

So a worker presumed dead may come back at any time: it finds the fence moved and can write nothing.
"""

import time
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.definitions.workflow import Workflow
from workflows.engine import branches, commit_sql, drift, fences, position
from workflows.engine.execution import MAX_RECOVERIES
from workflows.engine.locks import lock_run
from workflows.models import Attempt, Branch, Run
from workflows.runtime import heartbeat, outages, presence
from workflows.runtime.jobs import JOBS
from workflows.support import clock, prepared
from workflows.support.people import speaking_as

Status = Branch.Status
Claim = tuple[Run, Branch, Attempt]

# So that a message which only a busy worker can use does not spin between the others.
PASS_ON_SECONDS = 0.1


class LeaseLost(Exception):
    pass


def held(branch: Branch) -> QuerySet[Branch]:
    """The branch's row, for as long as this claim on it stands."""
    return prepared.by_id(Branch.objects.all(), **fences.held(branch.pk, branch.fence))


def claim(branch_id: int) -> Claim | None:
    """Lease a branch that is due, with the attempt to begin or resume. None if there is nothing to do."""
    # Read before any transaction, so that a repeated message locks nothing.
    for branch in _due(branch_id, clock.now()):
        workflow = registry.find(branch.run.workflow)
        is_current = workflow and workflow.digest == branch.run.definition_id
        if not is_current and _is_left_to_others(branch, workflow):
            return None
        return (_lease(branch, workflow) if is_current else None) or _claim_under_lock(branch, workflow)
    return None


def _is_left_to_others(branch: Branch, workflow: Workflow | None) -> bool:
    """During a deploy, workers differ. One that could only fail a run leaves it for one that can go on with it."""
    run = branch.run
    if workflow and not any(drift.problems(run, workflow, ahead=True)):
        return False
    theirs = presence.workflows().get(run.workflow, set())
    if run.definition_id in theirs if workflow else theirs:
        time.sleep(PASS_ON_SECONDS)
        JOBS[branches.DRIVE].publish(branch.pk)
        return True
    if workflow:
        return drift.awaits_deploy(run)
    # Cancelling must be able to end a run whose workflow is gone for good.
    return run.ending != Run.Status.CANCELLED


@transaction.atomic
def _claim_under_lock(seen: Branch, workflow: Workflow | None) -> Claim | None:
    lock_run(seen.run_id)
    for branch in _due(seen.pk, clock.now()):
        run = branch.run
        if not branch.undoes_id and (problem := drift.adopt(run, workflow)):
            # Its attempt stays attached, so that a retry takes up the answer that it was given.
            branches.fail_run(run, branch, problem, undo=False)
            branches.update_status(run)
            return None
        return _lease(branch, workflow)
    return None


@prepared.query
def _due(branch_id: int, now: datetime) -> QuerySet[Branch]:
    due = prepared.by_id(Branch.objects.all(), id=branch_id, status=Status.READY, due_at__lte=now)
    return due.select_related("attempt", "run__requester")


def _lease(branch: Branch, workflow: Workflow | None) -> Claim | None:
    """None if anything in the run has changed since the branch was read."""
    run, step = branch.run, workflow.find(branch.scope, branch.step) if workflow else None
    attempt = branch.attempt or _new_attempt(branch, "undo" if branch.undoes_id or not step else step.kind)
    branch.status, branch.fence, branch.lease_until = Status.RUNNING, branch.fence + 1, heartbeat.lease_until()
    if run.status == Run.Status.QUEUED:
        run.status, run.started_at = Run.Status.RUNNING, run.started_at or attempt.started_at
    position.read_ahead(branch)
    attempt.pk = commit_sql.claim(branch, attempt)
    if attempt.pk is None:
        return None
    branch.attempt, run.revision = attempt, run.revision + 1
    return run, branch, attempt


def _new_attempt(branch: Branch, kind: str) -> Attempt:
    earlier = branch.attempts.filter(step=branch.step, visit=branch.visit).count() if branch.fence else 0
    return Attempt(
        run_id=branch.run_id,
        branch_id=branch.pk,
        step=branch.step,
        kind=kind,
        visit=branch.visit,
        number=earlier + 1,
        status=Attempt.Status.RUNNING,
        queued_at=branch.due_at or clock.now(),
        started_at=clock.now(),
    )


def release(claimed: Branch, *, crashed: bool, only_if_lapsed: bool = False, why: str = "") -> None:
    """Take a lease back and queue its unfinished step again. Only a crash counts against the step."""
    with transaction.atomic():
        run = lock_run(claimed.run_id)
        row = held(claimed).filter(lease_until__lt=clock.now()) if only_if_lapsed else held(claimed)
        branch = row.first()
        if branch is None:
            return
        why = why or (_("Its worker died or stopped answering.") if crashed else _("Its worker was shut down."))
        # An attempt that was only being resumed keeps its answer, and is resumed again.
        unfinished = Attempt.objects.filter(pk=branch.attempt_id or 0, status=Attempt.Status.RUNNING)
        if unfinished.update(status=Attempt.Status.LOST, error=why, finished_at=clock.now()):
            branch.attempt = None
        branch.recoveries += crashed
        if branch.recoveries > MAX_RECOVERIES and not branch.undoes_id:
            # Even giving up crashed, so the fault is in its route. An undo has none, and must go on to ask a person.
            message = _("“%(step)s” failed: %(cause)s") % {"step": branch.step, "cause": why}
            branches.end(run, branch, Status.FAILED, message)
        elif branch.stopping and branch.attempt_id is None:
            branches.end(run, branch, Status.STOPPED)
        else:
            branches.make_ready(branch)
        branches.update_status(run)


def recover_lapsed() -> None:
    if outages.has_just_ended():
        return
    lapsed = Branch.objects.filter(status=Status.RUNNING, lease_until__lt=clock.now())
    for branch in lapsed.select_related("run__requester")[:200]:
        with speaking_as(branch.run.requester):
            release(branch, crashed=True, only_if_lapsed=True)
