"""Running one attempt in a process of its own, which can be killed, or die, without harming other runs.

This is for steps with a timeout, and for steps that were running each time a worker died. The process is forked from a
single-threaded server that has Django and the workflows loaded, so it starts in milliseconds and inherits no lock.
"""

import multiprocessing
import os
import signal
from multiprocessing.connection import Connection
from typing import Any

from django.utils.translation import gettext as _

from workflows.engine.execution import Execution, Record

START_SECONDS = 60

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["workflows.engine.fork_server"])


class Died(Exception):
    pass


def timed_out(seconds: float | None) -> TimeoutError:
    return TimeoutError(_("It timed out after %(seconds)g seconds.") % {"seconds": seconds or 0})


def run(execution: Execution) -> Record:
    seconds = execution.step.timeout
    from workflows.engine.fork_server import main  # Importing it loads every workflow.

    ours, theirs = _context.Pipe()
    process = _context.Process(target=main, args=(execution.branch.pk, execution.branch.fence, theirs))
    process.start()
    theirs.close()
    try:
        _receive(ours, START_SECONDS)  # The step's time starts when its process is ready.
        return _receive(ours, seconds) if ours.poll(seconds) else execution.fail(timed_out(seconds))
    finally:
        _kill(process.pid)
        process.join()
        ours.close()


def _receive(pipe: Connection, seconds: float | None) -> Any:
    try:
        if pipe.poll(seconds):
            return pipe.recv()
    except (EOFError, OSError):
        pass
    raise Died


def _kill(pid: int | None) -> None:
    """Kill the process and any that the step started."""
    assert pid
    for kill in (os.killpg, os.kill):
        try:
            kill(pid, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):
            continue
        return
