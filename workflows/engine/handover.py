"""A foreach's item that ends, or begins to wait, hands its worker to the next, in the same commit.

One leaves and one comes in, so nothing else about the foreach or the run changes. That saves each item a message, a
commit and a count of its siblings. The statements follow the rules of `commit_sql`.
"""

from copy import copy
from typing import Any

from django.db import connection, transaction

from workflows.definitions.shapes import END
from workflows.engine import branches, commit_sql, turns
from workflows.engine.commit_sql import FINISH_ATTEMPT, NEW_ID, START_ATTEMPT, STILL_HELD
from workflows.engine.execution import End, Record
from workflows.engine.position import Position
from workflows.models import Branch
from workflows.runtime import heartbeat, jobs
from workflows.support import clock, prepared

Status = Branch.Status
# All else is the same in every item that has not begun.
OWN = ("id", "attempt_id", "index", "lineage", "item_json", "label", "rows_json")

FIRST = """
    SELECT id, due_at, fence = 0 AND NOT stopping AND step = %(step)s AS is_fresh FROM workflows_branch
    WHERE fork_id = %(fork)s AND status = %({status})s {more} ORDER BY "index" LIMIT 1
"""
LOCK_IF_ONE_IS_HELD = f"""
    UPDATE workflows_run SET revision = revision + 1
    WHERE id = %(run)s AND ending = '' AND definition_id = %(definition)s
    AND (SELECT is_fresh FROM ({FIRST.format(status="held", more="")}) AS first) RETURNING id
"""
LEAVE = f"""
    UPDATE workflows_branch SET status = %(leaves_as)s, error = %(why)s, spares = %(spares)s,
        attempt_id = %(waits_in)s, lease_until = NULL, recoveries = 0
    WHERE {STILL_HELD}
"""
LET_IN = "UPDATE workflows_branch SET status = 'ready', due_at = %(now)s WHERE id = {held}"
LEASE = """
    UPDATE workflows_branch SET status = 'running', fence = 1, lease_until = %(lease_until)s, attempt_id = {next}
    WHERE id = {item}
"""
_ITS_OWN = "RETURNING " + ", ".join(f'"{name}"' for name in OWN)
_LOCKED, _GONE = "AND EXISTS (SELECT FROM locked)", "AND EXISTS (SELECT FROM gone)"
# So that items begin in order, one that is left in the queue is taken first, and the held one takes its place there.
# One that has only just been queued is not: a worker is on its way, and would be sent for again with every item.
_LATE = "AND due_at <= %(late)s"
HAND_OVER = f"""
    WITH locked AS ({LOCK_IF_ONE_IS_HELD}),
    held AS ({FIRST.format(status="held", more=_LOCKED)} FOR NO KEY UPDATE),
    queued AS (
        SELECT id FROM ({FIRST.format(status="ready", more=_LOCKED)} FOR NO KEY UPDATE) AS first WHERE is_fresh {_LATE}
    ),
    gone AS ({LEAVE} AND EXISTS (SELECT FROM held WHERE is_fresh) RETURNING id),
    finished AS ({FINISH_ATTEMPT} {_GONE}),
    let_in AS ({LET_IN.format(held="(SELECT held.id FROM held, queued)")} {_GONE} RETURNING id),
    leased AS ({LEASE.format(next=NEW_ID, item="coalesce((TABLE queued), (SELECT id FROM held))")} {_GONE} {_ITS_OWN}),
    started AS ({START_ATTEMPT.format(next="attempt_id", branch="id")} FROM leased)
    SELECT (TABLE let_in), * FROM leased
"""


def claim_next(position: Position, record: Record) -> Branch | None:
    """Store the record, and lease the next item. None, with nothing stored, if that is for `branches` to handle."""
    leaving, move, first = position.branch, record.move, position.workflow.steps[position.workflow.first]
    ended, now = move if isinstance(move, End) else None, clock.now()
    values = commit_sql.ending(leaving, record, END if move == End(Status.DONE) else "", now) | {
        "definition": position.run.definition_id,
        "fork": leaving.fork_id,
        "held": Status.HELD.value,
        "ready": Status.READY.value,
        "leaves_as": str(ended.status if ended else Status.WAITING),
        "why": ended.error if ended else "",
        "spares": bool(ended and ended.spares),
        "waits_in": None if ended else leaving.attempt_id,
        "late": now - turns.LATE if jobs.is_publishing() else now,
        "lease_until": heartbeat.lease_until(),
        **commit_sql.starting(first.name, first.kind, 1, now),
    }
    for let_in, *own in _one_by_one(values) if connection.vendor == "sqlite" else prepared.execute(HAND_OVER, values):
        if let_in:
            jobs.JOBS[branches.DRIVE].wake(let_in)
        item = copy(leaving)
        vars(item).update(zip(OWN, own, strict=True), step=first.name, visit=1, fence=1, failures=0, recoveries=0)
        item._state.fields_cache = {"run": position.run}
        return item
    return None


@transaction.atomic(savepoint=False)
def _one_by_one(values: dict[str, Any]) -> list[tuple[Any, ...]]:
    def execute(sql: str, **more: Any) -> list[tuple[Any, ...]]:
        return prepared.execute(sql, values | more)

    if not (execute(LOCK_IF_ONE_IS_HELD) and execute(f"{LEAVE} RETURNING id")):
        return []
    execute(f"{FINISH_ATTEMPT} RETURNING id")
    [(held, *_rest)] = execute(FIRST.format(status="held", more=""))
    late = execute(f"SELECT id FROM ({FIRST.format(status='ready', more='')}) WHERE is_fresh {_LATE}")
    queued = late[0][0] if late else None
    if queued:
        execute(LET_IN.format(held="%(item)s RETURNING id"), item=held)
    [(started,)] = execute(START_ATTEMPT.format(next="NULL", branch="%(item)s") + "RETURNING id", item=queued or held)
    [own] = execute(LEASE.format(next="%(next)s", item="%(item)s") + _ITS_OWN, next=started, item=queued or held)
    return [(queued and held, *own)]
