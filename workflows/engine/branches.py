"""How branches start, end and stop, and what that means for the line above them and for the run.

Everything here runs inside a transaction that holds the run's lock, and runs no user code.

    held → ready ⇄ running → waiting → ready …        and from these → done, failed, rejected or stopped

A forked branch that ends wakes its parent once no sibling is live. The main line's end decides the run's.
"""

from datetime import datetime

from django.db.models import QuerySet

from workflows.definitions.outcomes import Fork
from workflows.engine import wait_kinds
from workflows.models import Attempt, Branch, Run
from workflows.runtime.jobs import JOBS
from workflows.support import clock, prepared

Status = Branch.Status
DRIVE = "drive"


def make_ready(branch: Branch, at: datetime | None = None) -> None:
    branch.status, branch.due_at, branch.lease_until = Status.READY, at or clock.now(), None
    _save(branch)
    if at is None:
        JOBS[DRIVE].wake(branch.pk)


def wake(run: Run, branch_id: int, fork_id: int | None) -> None:
    """Queue a branch whose wait is over. An item gave up its room to wait, and is held until there is some again."""
    full = fork_id and _room(Attempt.objects.only("concurrency").get(pk=fork_id)) == 0
    if full and Branch.objects.filter(pk=branch_id, stopping=False).update(status=Status.HELD):
        return
    prepared.update(Branch, {"id": branch_id}, status=Status.READY, due_at=clock.now(), lease_until=None)
    JOBS[DRIVE].wake(branch_id)
    if run.status == Run.Status.WAITING:
        run.status = Run.Status.RUNNING
        prepared.save(run, "status")


def make_waiting(branch: Branch) -> None:
    branch.status, branch.lease_until = Status.WAITING, None
    _save(branch)


def fork(run: Run, parent: Branch, attempt: Attempt, plan: Fork) -> None:
    make_waiting(parent)
    Branch.objects.bulk_create(
        Branch(
            run=run,
            fork=attempt,
            index=index,
            lineage=f"{parent.lineage}{attempt.pk}.{index}/",
            scope=[*parent.scope, attempt.step] if start.inner else parent.scope,
            item_json=start.item_json or parent.item_json,
            step=start.step,
            status=Status.HELD,
        )
        for index, start in enumerate(plan.starts)
    )
    _advance(run, attempt)


def end(run: Run, branch: Branch, status: str, error: str = "", spares: bool = False) -> None:
    branch.status, branch.error, branch.spares, branch.lease_until = status, error, spares, None
    _save(branch)
    if branch.undoes_id:
        _undo_next(run)
    elif branch.fork_id is None:
        _main_line_ended(run, branch)
    else:
        attempt = Attempt.objects.defer("output_json").get(pk=branch.fork_id)
        if status == Status.FAILED and attempt.kind == "parallel":
            _stop_branches_of(attempt, abandon=False)
        _advance(run, attempt)


def halt(run: Run, ending: str, error: str, *, undo: bool, abandon: bool = False) -> None:
    """End the run from outside. Steps under way finish first, unless `abandon`. The first ending stands."""
    if run.ending:
        return
    run.ending, run.error, run.undo = ending, error, undo
    main = main_line(run)
    if _stop(main, abandon):
        _main_line_ended(run, main)


def fail_run(run: Run, branch: Branch, error: str, *, undo: bool) -> None:
    """Fail the whole run from one of its branches, even an optional one or a foreach item."""
    halt(run, Run.Status.FAILED, error, undo=undo)
    branch.refresh_from_db()
    if branch.status in Branch.LIVE:
        end(run, branch, Status.STOPPED)


def revive(run: Run, branch: Branch) -> None:
    """Start a held branch, or continue a failed or stopped one from where it stood, keeping its finished work."""
    branch.stopping, branch.error, branch.spares, branch.failures, branch.recoveries = False, "", False, 0, 0
    here = branch.attempts.filter(step=branch.step, visit=branch.visit, branches__index=0)
    forked = here.order_by("id").last() if branch.fence else None
    if forked is None:
        make_ready(branch)
        return
    Attempt.objects.filter(pk=forked.pk).update(status=Attempt.Status.WAITING, error="", finished_at=None)
    branch.attempt = forked
    make_waiting(branch)
    forked.branches.filter(status__in=[Status.FAILED, Status.STOPPED]).update(status=Status.HELD)
    _advance(run, forked)


def main_line(run: Run) -> Branch:
    return run.branches.get(fork=None, undoes=None)


def update_status(run: Run) -> None:
    """Store the run, with the status that its branches now give it. Call this last."""
    if run.status in (Run.Status.RUNNING, Run.Status.WAITING):
        run.status = Run.Status.RUNNING if _one_busy_branch(run.pk) else Run.Status.WAITING
    prepared.save(run, "status", "ending", "undo", "error", "result_json", "finished_at")


@prepared.query
def _one_busy_branch(run_id: int) -> QuerySet[Branch, tuple[int]]:
    return Branch.objects.filter(run=run_id, status__in=[Status.READY, Status.RUNNING]).values_list("pk")[:1]


def _save(branch: Branch) -> None:
    place = ("step", "visit", "attempt_id", "failures", "recoveries")
    prepared.save(branch, *place, "status", "stopping", "error", "spares", "due_at", "lease_until")


def _advance(run: Run, attempt: Attempt) -> None:
    """Let held branches of a fork start while there is room, and wake its parent when none is left."""
    for branch in attempt.branches.filter(status=Status.HELD).order_by("index")[: _room(attempt)]:
        revive(run, branch)
    if attempt.branches.filter(status__in=Branch.LIVE).exists():
        return
    parent = Branch.objects.get(pk=attempt.branch_id)
    if parent.stopping:
        _close_attempt(parent)
        end(run, parent, Status.STOPPED)
    else:
        make_ready(parent)


def _room(attempt: Attempt) -> int | None:
    """How many more of a fork's branches may be under way. None if there is no limit."""
    if attempt.concurrency is None:
        return None
    # An item that waits for a person or a timer takes no room: one slow reviewer would hold up the whole batch.
    busy = attempt.branches.filter(status__in=[Status.READY, Status.RUNNING]) | attempt.branches.filter(
        status=Status.WAITING, attempt__kind__in=["parallel", "foreach", "workflow"]
    )
    return max(attempt.concurrency - busy.count(), 0)


def suspend(run: Run, branch: Branch) -> None:
    make_waiting(branch)
    if branch.fork_id and branch.item_json:
        _advance(run, Attempt.objects.defer("output_json").get(pk=branch.fork_id))


def _stop(branch: Branch, abandon: bool) -> bool:
    """Stop a branch and all below it, if that can be done now. Otherwise it stops itself at its step's end."""
    attempt = branch.attempt
    if attempt is None:
        stopped = True
    elif branch.status == Status.RUNNING:
        stopped = abandon and attempt.status == Attempt.Status.RUNNING
    elif branch.status == Status.WAITING:
        stopped = wait_kinds.withdraw(attempt.pk) and _stop_branches_of(attempt, abandon)
    else:
        stopped = False  # Its wait is over, and the step must record how it ended.
    branch.stopping = True
    if stopped:
        _close_attempt(branch)
        branch.status, branch.lease_until = Status.STOPPED, None
    _save(branch)
    return stopped


def _stop_branches_of(attempt: Attempt, abandon: bool) -> bool:
    held = attempt.branches.filter(status=Status.HELD)
    held.filter(attempt=None).update(status=Status.STOPPED)
    for branch in held:  # Its wait is over, and the step must record how it ended.
        make_ready(branch)
    live = attempt.branches.filter(status__in=Branch.LIVE).select_related("attempt")
    return all([_stop(branch, abandon) for branch in live])  # noqa: C419 (every one must be told)


def _close_attempt(branch: Branch) -> None:
    Attempt.objects.filter(pk=branch.attempt_id or 0).update(
        status=Attempt.Status.CANCELLED, output_json="", finished_at=clock.now()
    )
    branch.attempt = None


def _main_line_ended(run: Run, main: Branch) -> None:
    if not run.ending:
        endings: dict[str, str] = {Status.DONE: Run.Status.COMPLETED, Status.REJECTED: Run.Status.CANCELLED}
        run.ending = endings.get(main.status, Run.Status.FAILED)
        run.error, run.undo = main.error, main.status != Status.DONE and not main.spares
    if not run.undo:
        _close(run)
        return
    undoable = run.attempts.filter(undo_when__contains=run.ending).select_related("branch")
    Branch.objects.bulk_create(
        Branch(
            run=run,
            undoes=attempt,
            index=index,
            lineage=attempt.branch.lineage,
            scope=attempt.branch.scope,
            item_json=attempt.branch.item_json,
            step=attempt.step,
            status=Status.HELD,
        )
        for index, attempt in enumerate(undoable.order_by("-finished_at", "-id"))
    )
    _undo_next(run)


def _undo_next(run: Run) -> None:
    branch = run.branches.filter(status=Status.HELD).order_by("index").first()
    if branch:
        run.status = Run.Status.COMPENSATING
        make_ready(branch)
    else:
        _close(run)


def _close(run: Run) -> None:
    run.status, run.finished_at = run.ending, clock.now()
