"""The commit between two steps, which is most of what the engine does, and so is written in SQL.

It finishes one attempt and starts the next in one transaction, under the run's lock and the branch's fence. Anything
out of the ordinary changes nothing here and is left to `commits.finish`.
"""

from datetime import datetime
from typing import Any

from django.db import connection, transaction

from workflows import codec
from workflows.engine.executing import Goto, Record
from workflows.engine.loading import pack
from workflows.models import Branch

LOCK_RUN = "UPDATE workflows_run SET revision = revision + 1 WHERE id = %(run)s"
START_ATTEMPT = """
    INSERT INTO workflows_attempt (run_id, branch_id, step, kind, visit, number, status, queued_at, started_at)
    VALUES (%(run)s, %(branch)s, %(step)s, %(kind)s, %(visit)s, 1, 'running', %(now)s, %(now)s) RETURNING id
"""
MOVE_BRANCH = """
    UPDATE workflows_branch SET step = %(step)s, visit = %(visit)s, failures = 0, recoveries = 0, attempt_id = %(next)s
    WHERE id = %(branch)s AND fence = %(fence)s AND attempt_id = %(attempt)s AND status = 'running' AND NOT stopping
"""
FINISH_ATTEMPT = """
    UPDATE workflows_attempt SET status = %(status)s, output_json = %(output_json)s, warnings_json = %(warnings_json)s,
        evidence_json = %(evidence_json)s, reasons_json = %(reasons_json)s, error = %(error)s, gave_up = %(gave_up)s,
        undo_when = %(undo_when)s, went_to = %(step)s, finished_at = %(now)s
    WHERE id = %(attempt)s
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
        "now": connection.ops.adapt_datetimefield_value(now),
    }
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(LOCK_RUN, values)
        cursor.execute(START_ATTEMPT, values)
        values["next"] = started = cursor.fetchall()[0][0]
        cursor.execute(MOVE_BRANCH, values)
        if not cursor.rowcount:
            transaction.set_rollback(True)
            return None
        cursor.execute(FINISH_ATTEMPT, values)
    return int(started)
