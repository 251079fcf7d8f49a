"""The commits that every run makes, which are most of what the engine does, and so are written in SQL.

Each is one transaction under the run's lock, and on PostgreSQL one round trip. There, each part reads the one before,
which orders the locks; and an UPDATE tests its WHERE again on a row that changed while it waited, so a fence is judged
after the run's lock is held. Anything out of the ordinary changes nothing here, and is left to the caller.
"""

from datetime import datetime
from typing import Any

from django.db import connection, transaction

from workflows.definitions.shapes import END
from workflows.engine import fences
from workflows.engine.execution import Goto, Record
from workflows.engine.position import pack
from workflows.models import Attempt, Branch, Run
from workflows.support import codec, prepared

_HELD = {column: f"held_{column}" for column in fences.held_at(0, 0, 0)}
STILL_HELD = prepared.found_by_id({column: f"%({name})s" for column, name in _HELD.items()}) + " AND NOT stopping"
NEW_ID = "nextval('workflows_attempt_id_seq')"

LOCK_UNCHANGED_RUN = """
    UPDATE workflows_run SET revision = revision + 1, status = %(status)s, started_at = %(started_at)s
    WHERE id = %(run)s AND revision = %(revision)s
"""
LEASE_BRANCH = """
    UPDATE workflows_branch SET status = 'running', fence = fence + 1, lease_until = %(lease_until)s,
        attempt_id = coalesce(attempt_id, {next})
    WHERE id = %(branch)s
"""
MOVE_BRANCH = f"""
    UPDATE workflows_branch SET step = %(step)s, visit = %(visit)s, failures = 0, recoveries = 0, attempt_id = {{next}}
    WHERE {STILL_HELD}
"""
FINISH_ATTEMPT = """
    UPDATE workflows_attempt SET status = %(status)s, output_json = %(output_json)s, warnings_json = %(warnings_json)s,
        evidence_json = %(evidence_json)s, reasons_json = %(reasons_json)s, error = %(error)s, gave_up = %(gave_up)s,
        undo_when = %(undo_when)s, went_to = %(went_to)s, finished_at = %(finished_at)s
    WHERE id = %(attempt)s
"""
START_ATTEMPT = """
    INSERT INTO workflows_attempt (id, run_id, branch_id, step, kind, visit, number, status, queued_at, started_at)
    SELECT {next}, %(run)s, {branch}, %(step)s, %(kind)s, %(visit)s, %(number)s, 'running', %(queued_at)s, %(now)s
"""


def _insert(model: type[Run | Branch], **instead: str) -> str:
    names = prepared.new_columns(model)
    listed, values = (f'"{name}"' for name in names), (instead.get(name, "%s") for name in names)
    return f"INSERT INTO {model._meta.db_table} ({', '.join(listed)}) SELECT {', '.join(values)}"


QUEUE_RUN = f"""
    WITH run AS ({_insert(Run)} FROM workflows_definition WHERE digest = %s ON CONFLICT DO NOTHING RETURNING id)
    {_insert(Branch, run_id="run.id")} FROM run RETURNING run_id, id
"""
CLAIM = f"""
    WITH locked AS ({LOCK_UNCHANGED_RUN} RETURNING id),
    leased AS ({LEASE_BRANCH.format(next=NEW_ID)} AND EXISTS (SELECT FROM locked) RETURNING attempt_id),
    started AS ({START_ATTEMPT.format(next="attempt_id", branch="%(branch)s")} FROM leased WHERE %(is_new)s)
    SELECT attempt_id FROM leased
"""
NEXT_STEP = f"""
    WITH moved AS (
        {MOVE_BRANCH.format(next=NEW_ID)} AND EXISTS (SELECT FROM workflows_run WHERE id = %(run)s FOR NO KEY UPDATE)
        RETURNING id, attempt_id
    ),
    finished AS ({FINISH_ATTEMPT} AND EXISTS (SELECT FROM moved))
    {START_ATTEMPT.format(next="attempt_id", branch="id")} FROM moved RETURNING id
"""
COMPLETE_RUN = f"""
    WITH locked AS (SELECT FROM workflows_run WHERE id = %(run)s AND ending = '' FOR NO KEY UPDATE),
    ended AS (
        UPDATE workflows_branch SET status = 'done', attempt_id = NULL, lease_until = NULL, recoveries = 0
        WHERE {STILL_HELD} AND EXISTS (SELECT FROM locked) RETURNING id
    ),
    finished AS ({FINISH_ATTEMPT} AND EXISTS (SELECT FROM ended))
    UPDATE workflows_run SET revision = revision + 1, status = 'completed', ending = 'completed',
        result_json = %(result_json)s, finished_at = %(now)s
    WHERE id = %(run)s AND EXISTS (SELECT FROM ended) RETURNING id
"""


def columns(record: Record) -> dict[str, Any]:
    return {
        "status": str(record.status),
        "output_json": pack(record.writes),
        "warnings_json": codec.dumps(record.warnings) if record.warnings else "",
        "evidence_json": record.evidence_json,
        "reasons_json": codec.dumps(record.reasons) if record.reasons else "",
        "error": record.error,
        "gave_up": record.gave_up,
        "undo_when": record.undo_when,
    }


def queue_run(run: Run, main: Branch) -> bool:
    """False if its definition is not stored yet or its key has been used, and on SQLite."""
    if connection.vendor == "sqlite":
        return False
    of_branch = [value for name, value in prepared.to_insert(main).items() if name != "run_id"]
    for run_id, branch_id in prepared.execute(
        QUEUE_RUN, [*prepared.to_insert(run).values(), run.definition_id, *of_branch]
    ):
        prepared.mark_as_stored(run, run_id)
        prepared.mark_as_stored(main, branch_id)
        return True
    return False


def claim(branch: Branch, attempt: Attempt) -> int | None:
    """Store the lease, and the attempt if it is new. Its id, or None if the run has changed since it was read."""
    run = branch.run
    values = {
        "run": run.pk,
        "revision": run.revision,
        "status": str(run.status),
        "started_at": run.started_at,
        "branch": branch.pk,
        "lease_until": branch.lease_until,
        "is_new": attempt.pk is None,
        "step": attempt.step,
        "kind": attempt.kind,
        "visit": attempt.visit,
        "number": attempt.number,
        "queued_at": attempt.queued_at,
        "now": attempt.started_at,
    }
    if connection.vendor == "sqlite":
        return _one_by_one(values, attempt.pk, LOCK_UNCHANGED_RUN, LEASE_BRANCH)
    return _at_once(CLAIM, values)


def finish_and_start_next(branch: Branch, record: Record, move: Goto, kind: str, now: datetime) -> int | None:
    """The new attempt's id, or None if the lease is lost or the branch has been told to stop."""
    values = ending(branch, record, move.step, now) | starting(move.step, kind, move.visit, now)
    if connection.vendor == "sqlite":
        return _one_by_one(values, None, MOVE_BRANCH, FINISH_ATTEMPT)
    return _at_once(NEXT_STEP, values)


def complete_run(main: Branch, record: Record, result_json: str, now: datetime) -> bool:
    """Finish the main line's last step. SQLite has no round trips to save, so there this is left to the caller."""
    values = ending(main, record, END, now) | {"result_json": result_json}
    return connection.vendor != "sqlite" and bool(_at_once(COMPLETE_RUN, values))


def ending(branch: Branch, record: Record, went_to: str, now: datetime) -> dict[str, Any]:
    """The values for `STILL_HELD` and `FINISH_ATTEMPT`."""
    values, pk, attempt_id = columns(record), branch.id, branch.attempt_id
    values.update(zip(_HELD.values(), fences.held_at(pk, branch.fence, attempt_id).values(), strict=True))
    finished_at = None if values["status"] == "waiting" else now
    values.update(run=branch.run_id, branch=pk, attempt=attempt_id, went_to=went_to, now=now, finished_at=finished_at)
    return values


def starting(step: str, kind: str, visit: int, now: datetime) -> dict[str, Any]:
    """The rest of those for `START_ATTEMPT`."""
    return {"step": step, "kind": kind, "visit": visit, "number": 1, "queued_at": now}


def _at_once(sql: str, values: dict[str, Any]) -> int | None:
    return next((found for (found,) in prepared.execute(sql, values)), None)


@transaction.atomic
def _one_by_one(values: dict[str, Any], attempt_id: int | None, *updates: str) -> int | None:
    """Start an attempt, if none is given, and make every update or none."""
    if attempt_id is None:
        attempt_id = _at_once(START_ATTEMPT.format(next="NULL", branch="%(branch)s") + "RETURNING id", values)
    for sql in updates:
        if not _at_once(sql.format(next="%(next)s") + "RETURNING id", values | {"next": attempt_id}):
            transaction.set_rollback(True)
            return None
    return attempt_id
