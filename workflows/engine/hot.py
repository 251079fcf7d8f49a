"""The commit between two steps, which is most of what the engine does, and so is written in SQL.

It finishes one attempt and starts the next in one transaction, under the run's lock and the branch's fence.
Anything out of the ordinary changes nothing here and is left to `commits.finish`.
"""

from datetime import datetime
from typing import Any

from django.db import connection, transaction

from workflows import codec, prepared
from workflows.engine.executing import Goto, Record
from workflows.engine.loading import pack
from workflows.models import Branch

LOCK_RUN = "UPDATE workflows_run SET revision = revision + 1 WHERE id = %(run)s"
MOVE_BRANCH = """
    UPDATE workflows_branch SET step = %(step)s, visit = %(visit)s, failures = 0, recoveries = 0, attempt_id = {next}
    WHERE id = %(branch)s AND fence = %(fence)s AND attempt_id = %(attempt)s AND status = 'running' AND NOT stopping
"""
FINISH_ATTEMPT = """
    UPDATE workflows_attempt SET status = %(status)s, output_json = %(output_json)s, warnings_json = %(warnings_json)s,
        evidence_json = %(evidence_json)s, reasons_json = %(reasons_json)s, error = %(error)s, gave_up = %(gave_up)s,
        undo_when = %(undo_when)s, went_to = %(step)s, finished_at = %(now)s
    WHERE id = %(attempt)s
"""
START_ATTEMPT = """
    INSERT INTO workflows_attempt (id, run_id, branch_id, step, kind, visit, number, status, queued_at, started_at)
    SELECT {next}, %(run)s, %(branch)s, %(step)s, %(kind)s, %(visit)s, 1, 'running', %(now)s, %(now)s
"""
# One round trip. Each part reads the one before, which orders the locks; and an UPDATE tests its WHERE again on a
# row that changed while it waited, so the fence is judged after the run's lock is held.
ALL_AT_ONCE = f"""
    WITH locked AS ({LOCK_RUN} RETURNING id),
    moved AS (
        {MOVE_BRANCH.format(next="nextval('workflows_attempt_id_seq')")}
        AND EXISTS (SELECT FROM locked) RETURNING attempt_id
    ),
    finished AS ({FINISH_ATTEMPT} AND EXISTS (SELECT FROM moved))
    {START_ATTEMPT.format(next="attempt_id")} FROM moved RETURNING id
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


def finish_and_start_next(branch: Branch, record: Record, move: Goto, kind: str, now: datetime) -> int | None:
    """The new attempt's id, or None if the lease is lost or the branch has been told to stop."""
    values = columns(record) | {
        "run": branch.run_id,
        "branch": branch.pk,
        "fence": branch.fence,
        "attempt": branch.attempt_id,
        "step": move.step,
        "visit": move.visit,
        "kind": kind,
        "now": now,
    }
    if connection.vendor == "sqlite":
        return _one_by_one(values | {"now": connection.ops.adapt_datetimefield_value(now)})
    return next((started for (started,) in prepared.execute(ALL_AT_ONCE, values)), None)


@transaction.atomic
def _one_by_one(values: dict[str, Any]) -> int | None:
    with connection.cursor() as cursor:
        cursor.execute(LOCK_RUN, values)
        cursor.execute(START_ATTEMPT.format(next="NULL") + "RETURNING id", values)
        [(started,)] = cursor.fetchall()
        cursor.execute(MOVE_BRANCH.format(next="%(next)s"), values | {"next": started})
        if not cursor.rowcount:
            transaction.set_rollback(True)
            return None
        cursor.execute(FINISH_ATTEMPT, values)
    return int(started)
