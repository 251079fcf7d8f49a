"""How branches start, end and stop, and what that means for the line above them and for the run.

Everything here runs inside a transaction that holds the run's lock, and runs no user code.

    held → ready ⇄ running → waiting → ready …        and from these → done, failed, rejected or stopped

A forked branch that ends wakes its parent once no sibling is live. The main line's end decides the run's.
"""

import json
from datetime import datetime

from django.db.models import Q, QuerySet

from workflows.definitions.outcomes import Fork
from workflows.engine import wait_kinds
from workflows.engine.ancestry import forks_in
from workflows.models import Attempt, Branch, Run
from workflows.runtime.jobs import JOBS
from workflows.support import clock, codec, prepared

Status = Branch.Status
DRIVE = "drive"
AT_ONCE = 50
# Withdrawing a wait takes many statements, and on SQLite every other writer waits for them.
STOPPED_AT_ONCE = 20


def make_ready(branch: Branch, at: datetime | None = None) -> None:
    branch.status, branch.due_at, branch.lease_until = Status.READY, at or clock.now(), None
    _save(branch)
    if at is None:
        JOBS[DRIVE].wake(branch.pk)


def wake(run_id: int, branch_id: int, lineage: str) -> None:
    """Queue a branch whose wait is over. An item gave up its room to wait, and is held until there is some again."""
    if not _has_room(run_id, lineage) and prepared.update(
        Branch, {"id": branch_id, "stopping": False}, status=Status.HELD
    ):
        return
    prepared.write(Branch, {"id": branch_id}, status=Status.READY, due_at=clock.now(), lease_until=None)
    JOBS[DRIVE].wake(branch_id)
    prepared.write(Run, {"id": run_id, "status": Run.Status.WAITING}, status=Run.Status.RUNNING)


def make_waiting(branch: Branch) -> None:
    branch.status, branch.lease_until = Status.WAITING, None
    _save(branch)


def fork(run: Run, parent: Branch, attempt: Attempt, plan: Fork) -> None:
    make_waiting(parent)
    rows = json.loads(parent.rows_json or "[]")
    for index, start in enumerate(plan.starts):
        branch = Branch(
            run_id=run.pk,
            fork_id=attempt.pk,
            index=index,
            lineage=f"{parent.lineage}{attempt.pk}.{index}/",
            scope=[*parent.scope, attempt.step] if start.inner else parent.scope,
            item_json=start.item_json or parent.item_json,
            label=" · ".join(filter(None, [parent.label, start.label])),
            rows_json=codec.as_text([*rows, [attempt.pk, start.row]]) if start.row else parent.rows_json,
            step=start.step,
            status=Status.HELD,
            due_at=None,
        )
        prepared.insert(branch, later=True)
    _advance(run, attempt)


def end(run: Run, branch: Branch, status: str, error: str = "", spares: bool = False) -> None:
    """Close it, and do what follows from that."""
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
        _make_room_above(run, branch)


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
    _fill(run, attempt.pk, attempt.concurrency)
    if attempt.branches.filter(status__in=Branch.LIVE).exists():
        return
    parent = Branch.objects.get(pk=attempt.branch_id)
    if parent.stopping:
        _close_attempt(parent)
        end(run, parent, Status.STOPPED)
    else:
        make_ready(parent)


def _busy(run_id: int, fork_id: int) -> set[int]:
    """Which of a fork's branches are at work, themselves or in any branch below them.

    An item in which everything waits, for a person or a timer, takes no room: one slow reviewer would hold up the rest.
    """
    return {index for (lineage,) in _at_work(run_id) for fork, index in forks_in(lineage) if fork == fork_id}


@prepared.query
def _at_work(run_id: int) -> QuerySet[Branch, tuple[str]]:
    return Branch.objects.filter(run=run_id, status__in=[Status.READY, Status.RUNNING]).values_list("lineage")


@prepared.query
def _concurrency(fork_id: int) -> QuerySet[Attempt, tuple[int | None]]:
    return Attempt.objects.filter(pk=fork_id).values_list("concurrency")


def _has_room(run_id: int, lineage: str) -> bool:
    """In every foreach above it."""
    for fork, index in forks_in(lineage):
        [(limit,)] = _concurrency(fork)
        if limit and index not in (busy := _busy(run_id, fork)) and len(busy) >= limit:
            return False
    return True


def _fill(run: Run, fork_id: int, limit: int | None) -> None:
    """Let held branches go while there is room: the fork's own, and then those inside its items whose wait is over."""
    room = None if limit is None else max(limit - len(_busy(run.pk, fork_id)), 0)
    held = list(Branch.objects.filter(fork=fork_id, status=Status.HELD).order_by("index")[:room])
    for branch in held:
        revive(run, branch)
    if room and len(held) < room:
        inside = run.branches.filter(status=Status.HELD, attempt__isnull=False).exclude(fork=fork_id)
        for branch in inside.filter(_below(fork_id)).order_by("id")[:AT_ONCE]:
            if _has_room(run.pk, branch.lineage):
                make_ready(branch)


def _below(fork_id: int) -> Q:
    return Q(lineage__startswith=f"{fork_id}.") | Q(lineage__contains=f"/{fork_id}.")


def _make_room_above(run: Run, branch: Branch) -> None:
    """It has stopped working, which may leave idle each item that it is part of."""
    for fork, _index in reversed(forks_in(branch.lineage) if branch.item_json else ()):
        [(limit,)] = _concurrency(fork)
        if limit and fork != branch.fork_id:
            _fill(run, fork, limit)


def suspend(run: Run, branch: Branch) -> None:
    make_waiting(branch)
    if branch.fork_id and branch.item_json:
        _fill(run, branch.fork_id, _concurrency(branch.fork_id)[0][0])
        _make_room_above(run, branch)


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
    below = Branch.objects.filter(_below(attempt.pk), run=attempt.run_id, status__in=Branch.LIVE)
    if below[STOPPED_AT_ONCE:].exists():
        return _stop_many(below, abandon)
    for branch in held:  # Its wait is over, and the step must record how it ended.
        make_ready(branch)
    live = attempt.branches.filter(status__in=Branch.LIVE).select_related("attempt")
    return all([_stop(branch, abandon) for branch in live])  # noqa: C419 (every one must be told)


def _stop_many(live: QuerySet[Branch], abandon: bool) -> bool:
    """As `_stop` for each, in a few statements. None begins another step, but `withdrawals` ends those that wait."""
    live.update(stopping=True)
    live.filter(attempt=None).update(status=Status.STOPPED, lease_until=None)
    live.filter(status=Status.HELD).update(status=Status.READY, due_at=clock.now())
    live.filter(status=Status.WAITING).update(stop_asked_at=clock.now())
    for branch in live.filter(status=Status.RUNNING).select_related("attempt"):
        _stop(branch, abandon)
    return not live.exists()


def stop_waiting(run: Run, branch: Branch) -> None:
    """End a branch that `_stop_many` left, unless it has woken since, or must wait for something that is under way."""
    if not (branch.stopping and branch.status == Status.WAITING and branch.attempt_id):
        return
    if wait_kinds.withdraw(branch.attempt_id) and not _two_live(branch.attempt_id):
        _close_attempt(branch)
        # A branch that waits takes no room, so only the end of a fork's last one has consequences.
        if branch.fork_id and len(_two_live(branch.fork_id)) > 1:
            branch.status = Status.STOPPED
            _save(branch)
        else:
            end(run, branch, Status.STOPPED)


@prepared.query
def _two_live(fork_id: int) -> QuerySet[Branch, tuple[int]]:
    return Branch.objects.filter(fork=fork_id, status__in=Branch.LIVE).values_list("pk")[:2]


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
            label=attempt.branch.label,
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
