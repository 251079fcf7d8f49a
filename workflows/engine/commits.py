"""Storing an attempt's end and making the branch's next move, in one transaction."""

import json
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from workflows.definitions.outcomes import Fork
from workflows.definitions.shapes import END
from workflows.definitions.values import RESULT
from workflows.engine import branches, commit_sql, fences, handover, wait_kinds
from workflows.engine.execution import End, Goto, Halt, OpenWait, Record, Retry
from workflows.engine.leases import LeaseLost
from workflows.engine.locks import lock_run
from workflows.engine.position import Position
from workflows.models import Attempt, Branch, Run, Wait
from workflows.support import clock, codec, prepared

Status = Branch.Status


def finish(position: Position, record: Record, resumed: Attempt | None, *, may_go_on: bool = False) -> Branch | None:
    """Commit the record and give up the lease. With `may_go_on`, a foreach's item may be exchanged for the next."""
    branch, record = position.branch, with_earlier_notes(record, resumed) if resumed else record
    is_last = branch.is_main_line and record.move == End(Status.DONE)
    if is_last and commit_sql.complete_run(branch, record, _result(position, record), clock.now()):
        return None
    if may_go_on and position.is_an_item and (successor := _hand_over(position, record)):
        return successor
    _finish(position, record, resumed)
    return None


def _hand_over(position: Position, record: Record) -> Branch | None:
    if not isinstance(move := record.move, OpenWait):
        return handover.claim_next(position, record) if isinstance(move, End) else None
    with transaction.atomic():
        if successor := handover.claim_next(position, record):
            _open_wait(position.run, position.branch.attempt_id, move)
    return successor


def _open_wait(run: Run, attempt_id: int | None, move: OpenWait) -> None:
    wait = Wait(run=run, attempt_id=attempt_id, kind=move.kind, data_json=move.data_json, due_at=move.due_at)
    wait_kinds.KINDS[move.kind].open(prepared.insert(wait))


def _result(position: Position, record: Record) -> str:
    return record.writes.get(RESULT) or position.values.get(RESULT, "null")


@transaction.atomic
def _finish(position: Position, record: Record, resumed: Attempt | None) -> None:
    claimed, move = position.branch, record.move
    held = claimed.pk, claimed.fence, claimed.attempt_id
    _still_held.ahead(*held)
    run = lock_run(claimed.run_id)
    branch = next(iter(_still_held(*held)), None)
    if branch is None:
        raise LeaseLost
    attempt_id = claimed.attempt_id
    assert attempt_id

    if isinstance(move, OpenWait | Fork) and branch.stopping:
        record = Record(Attempt.Status.CANCELLED, move := End(Status.STOPPED))
        record = with_earlier_notes(record, resumed) if resumed else record
    _store(attempt_id, record)
    if branch.is_main_line:
        run.result_json = _result(position, record)
    if record.status != Attempt.Status.WAITING:
        branch.attempt = None
    branch.recoveries = 0

    match move:
        case Goto(step, visit, refused):
            branch.step, branch.visit, branch.failures = step, visit, 0
            _go_on(run, branch, refused=refused)
        case Retry(seconds):
            branch.failures += 1
            _go_on(run, branch, after=seconds)
        case End(status, error, spares):
            branches.end(run, branch, status, error, spares)
        case Halt(error):
            branch.save()
            branches.fail_run(run, branch, error, undo=True)
        case Fork():
            branches.fork(run, branch, Attempt.objects.get(pk=attempt_id), move)
        case OpenWait():
            branches.suspend(run, branch)
            _open_wait(run, attempt_id, move)
    branches.update_status(run)


@prepared.query
def _still_held(branch_id: int, fence: int, attempt_id: int | None) -> QuerySet[Branch]:
    return prepared.by_id(Branch.objects.all(), **fences.held_at(branch_id, fence, attempt_id))


def _go_on(run: Run, branch: Branch, *, after: float | None = None, refused: str = "") -> None:
    if branch.stopping:
        branches.end(run, branch, Status.STOPPED)
    elif refused:
        branches.end(run, branch, Status.FAILED, refused)
    else:
        branches.make_ready(branch, clock.now() + timedelta(seconds=after) if after else None)


def with_earlier_notes(record: Record, resumed: Attempt) -> Record:
    """What a step noted before it waited stays with what it noted after."""
    evidence = [*json.loads(resumed.evidence_json or "[]"), *json.loads(record.evidence_json or "[]")]
    return replace(
        record,
        warnings=resumed.warnings + record.warnings,
        reasons=resumed.reasons + record.reasons,
        evidence_json=codec.as_text(evidence) if evidence else "",
        error=record.error or resumed.error,
    )


def _store(attempt_id: int, record: Record) -> None:
    values, move = commit_sql.columns(record), record.move
    if isinstance(move, Goto):
        values["went_to"] = move.step
    elif move == End(Status.DONE):
        values["went_to"] = END
    elif isinstance(move, Fork):
        values["concurrency"] = move.concurrency
    if record.status != Attempt.Status.WAITING:
        values["finished_at"] = clock.now()
    prepared.write(Attempt, {"id": attempt_id}, **values)
