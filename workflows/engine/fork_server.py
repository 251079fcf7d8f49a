"""The far side of `child_process`. The fork server imports this once, so that each attempt's process starts ready."""

import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

import django
from django.apps import apps

if not apps.ready:
    django.setup()

from workflows.definitions import registry
from workflows.engine.execution import Execution
from workflows.engine.position import Position
from workflows.models import Attempt, Branch
from workflows.support import clock, correlation
from workflows.support.people import speaking_as

GRACE_SECONDS = 5

registry.load()


def main(branch_id: int, fence: int, pipe: Connection) -> None:
    os.setpgid(0, 0)
    threading.Thread(target=_die_with_worker, args=(pipe,), daemon=True).start()
    clock.sync()
    branch = Branch.objects.select_related("run__requester", "attempt").get(pk=branch_id, fence=fence)
    run, attempt = branch.run, branch.attempt
    with speaking_as(run.requester), correlation.using(run.public_id):
        waiting = attempt if attempt and attempt.status == Attempt.Status.WAITING else None
        execution = Execution(Position(run, branch, registry.find(run.workflow)), waiting)
        if execution.step.timeout:
            # Should the worker be dead or frozen by then, the kernel ends this process, whatever it is stuck in.
            signal.setitimer(signal.ITIMER_REAL, execution.step.timeout + GRACE_SECONDS)
        pipe.send("ready")
        pipe.send(execution.run())


def _die_with_worker(pipe: Connection) -> None:
    with suppress(EOFError, OSError):
        pipe.recv()
    os.killpg(0, signal.SIGKILL)
