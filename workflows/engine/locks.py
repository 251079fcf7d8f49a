"""The run's lock, which guards its branches, attempts and waits.

Lock order: run, action, audit head. Take the lock first, then read whatever you will change.
"""

from django.db import transaction

from workflows.models import Run
from workflows.support import prepared


def lock_run(run_id: int) -> Run:
    """Lock the run until the open transaction ends, and tell its open pages that there is news."""
    assert transaction.get_connection().in_atomic_block, "a lock needs a transaction"
    return prepared.count_up(Run, run_id, "revision")
