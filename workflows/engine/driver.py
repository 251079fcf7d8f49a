"""Drives one branch through consecutive steps, until it ends, waits or uses up its time slice."""

import logging
import time
from datetime import datetime

from django.conf import settings
from django.db import OperationalError, connection
from django.db.models import Q
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.engine import branches, child_process, commit_sql, commits, leases
from workflows.engine.execution import Execution, Goto, Record
from workflows.engine.position import Position, is_first_claim
from workflows.models import Attempt, Branch, Run
from workflows.runtime import heartbeat, outages, presence
from workflows.runtime.jobs import RUNS, Job
from workflows.support import clock, correlation, prepared
from workflows.support.errors import PermanentError
from workflows.support.people import speaking_as

log = logging.getLogger(__name__)

SLICE_SECONDS = 5
# One crash may be anyone's fault. After two, the step is a suspect and runs where it can hurt only itself.
SUSPECT_AFTER = 2


@prepared.together()
def drive(branch_id: int) -> None:
    if claimed := None if heartbeat.stopping.is_set() else leases.claim(branch_id):
        run, branch, attempt = claimed
        with speaking_as(run.requester), correlation.using(run.public_id):
            _drive(run, branch, attempt if attempt.status == Attempt.Status.WAITING else None)


def _drive(run: Run, branch: Branch, waiting: Attempt | None) -> None:
    """In a foreach, `branch` is each item in turn."""
    slice_ends = time.monotonic() + SLICE_SECONDS
    with heartbeat.holding(lambda: leases.held(branch), lambda: leases.release(branch, crashed=False)):
        try:
            position = Position(run, branch, registry.find(run.workflow), is_new=is_first_claim(branch))
            while following := _take_step(position, waiting, slice_ends):
                if following is not branch:
                    branch = following
                    position = Position(run, branch, position.root, is_new=is_first_claim(branch))
                waiting = None
        except leases.LeaseLost:
            log.info("Dropped the result of %s: the run was cancelled, or another worker has taken over", branch.step)
            # Or else a commit went through and its answer was lost, which leaves the next step in our hands.
            _hand_back_after_outage(branch)
        except Exception as error:
            if not (outages.is_outage(error) or isinstance(error, child_process.Died)):
                raise
            # If the database answers at once, the step itself may be the cause, and must not be repeated for ever.
            if outages.wait_out():
                _hand_back_after_outage(branch)
            else:
                outages.outlast(lambda: leases.release(branch, crashed=True))


def _hand_back_after_outage(branch: Branch) -> None:
    outages.outlast(lambda: leases.release(branch, crashed=False, why=_("The database could not be reached.")))


def _take_step(position: Position, waiting: Attempt | None, slice_ends: float) -> Branch | None:
    """Returns the branch whose step its commit has started: this one, a foreach's next item, or none."""
    execution = Execution(position, waiting)
    isolate = (execution.step.timeout and not waiting) or position.branch.recoveries >= SUSPECT_AFTER
    record = child_process.run(execution) if isolate else execution.run()
    return _commit(execution, record, may_go_on=time.monotonic() < slice_ends and not heartbeat.stopping.is_set())


def _commit(execution: Execution, record: Record, *, may_go_on: bool) -> Branch | None:
    """Store the record, through a database restart if need be."""

    def store() -> Branch | None:
        # If a try that was cut off did go through, the branch has moved on and this one finds its lease lost.
        if may_go_on and _start_next(execution, record):
            return execution.branch
        return commits.finish(execution.position, record, execution.waiting, may_go_on=may_go_on)

    give_up_at = time.monotonic() + settings.COUNTERSIGN_LEASE_SECONDS
    while True:
        try:
            return outages.outlast(store)
        except OperationalError:  # It is there, but busy.
            if time.monotonic() > give_up_at or connection.in_atomic_block:
                raise
            time.sleep(outages.PAUSE_SECONDS)
        except leases.LeaseLost:
            raise
        except Exception as error:
            log.exception("The end of step %s could not be stored", execution.branch.step)
            return commits.finish(execution.position, execution.fail(PermanentError(str(error))), execution.waiting)


def _start_next(execution: Execution, record: Record) -> bool:
    position, branch, move = execution.position, execution.branch, record.move
    if not isinstance(move, Goto) or move.refused or record.status == Attempt.Status.CONTINUED:
        return False
    if execution.waiting:
        record = commits.with_earlier_notes(record, execution.waiting)
    started = commit_sql.finish_and_start_next(
        branch, record, move, position.workflow.steps[move.step].kind, clock.now()
    )
    if started is None:
        return False
    position.values.update(record.writes)
    position.visits.update({branch.step: branch.visit, move.step: move.visit})
    branch.step, branch.visit, branch.attempt_id = move.step, move.visit, started
    branch.failures = branch.recoveries = 0
    return True


def _due() -> list[tuple[int, datetime]]:
    ready = Branch.objects.filter(status=Branch.Status.READY, due_at__lte=clock.now())
    # Runs that no worker can take would otherwise fill the list for ever.
    runnable = list(presence.workflows() or registry.load())
    ready = ready.filter(Q(run__workflow__in=runnable) | Q(run__ending=Run.Status.CANCELLED))
    return [(pk, at) for pk, at in ready.order_by("due_at").values_list("pk", "due_at")[:200] if at]


DRIVE = Job(branches.DRIVE, RUNS, drive, _due)
