"""What `workflows.testing` puts in the place of the machine's clock and of child processes."""

import signal
import threading
from contextlib import AbstractContextManager
from datetime import datetime, timedelta, tzinfo
from typing import Any
from unittest import mock

from workflows.engine import child_process
from workflows.engine.execution import Execution, Record
from workflows.support import clock


class _MovedTime:
    by = timedelta()

    @classmethod
    def now(cls, zone: tzinfo) -> datetime:
        return datetime.now(zone) + cls.by

    @classmethod
    def fromtimestamp(cls, seconds: float, zone: tzinfo) -> datetime:
        return datetime.fromtimestamp(seconds, zone) + cls.by


def move_clock(by: timedelta) -> None:
    """Shift this process's clock."""
    _MovedTime.by += by
    vars(clock)["datetime"] = _MovedTime


def reset_clock() -> None:
    _MovedTime.by = timedelta()


def in_this_process() -> AbstractContextManager[Any]:
    """Keep every attempt here, since another process could not see a test's uncommitted rows."""
    return mock.patch.object(child_process, "run", _run_with_alarm)


def _run_with_alarm(execution: Execution) -> Record:
    seconds = execution.step.timeout
    if seconds is None or threading.current_thread() is not threading.main_thread():
        return execution.run()

    def ring(*frame: Any) -> None:
        raise child_process.timed_out(seconds)

    handler = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return execution.run()
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
