"""Takes a safeguard out of Countersign as it starts, to show that the harness notices.

Run in place of manage.py, with the sabotage's name in CHAOS_SABOTAGE.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from unittest import mock

from django.db import transaction

from project import cli
from workflows.engine import fences
from workflows.runtime import jobs


@dataclass(frozen=True)
class Sabotage:
    # Called before Django is set up.
    apply: Callable[[], None]
    # The faults that the safeguard is there for, and the promise whose breach ends the round early.
    faults: tuple[str, ...]
    promise: str


def without_fencing() -> None:
    """A worker's commit does not check that the branch is still its own."""
    mock.patch.object(fences, "held_at", lambda branch_id, fence, attempt_id: {"id": branch_id}).start()


def without_intent() -> None:
    """Nothing is committed until the outside call has returned."""
    register = jobs.register

    def register_in_one_transaction(job: jobs.Job) -> None:
        register(replace(job, run=transaction.atomic(job.run)) if job.name == "action" else job)

    mock.patch.object(jobs, "register", register_in_one_transaction).start()


SABOTAGES = {
    "fencing": Sabotage(without_fencing, ("freeze at step",), "No committed step repeated"),
    "intent": Sabotage(without_intent, ("kill at smtp kept", "kill at task created"), "No effect twice"),
}

if __name__ == "__main__":
    SABOTAGES[os.environ["CHAOS_SABOTAGE"]].apply()
    cli.main()
