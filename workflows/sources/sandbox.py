"""Processes that read what users supply: files, calendars, databases and SQL. Their memory and time are capped.

A few hundred bytes can ask a parser for gigabytes, so no limit on a file's size or contents would do in its place.
What is called there must be a top-level function that uses no model, with arguments and a result that pickle.
"""

import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from django.apps import apps
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.support.refusals import Invalid

T = TypeVar("T")

# Well short of the time after which an idle process ends itself.
REUSE_SECONDS = 45
# A file is allowed so many seconds of work, which take up to this many times as long while others want the processor.
BUSY_MACHINE = 5
PASSED_SETTINGS = ("LANGUAGE_CODE", "LANGUAGES", "LOCALE_PATHS", "COUNTERSIGN_ENCODINGS")
PASSED_VARIABLES = ("LD_LIBRARY_PATH", "TMPDIR")

# The package above the process's module is left empty, since importing it would load the whole engine.
BOOT = """
import sys, types
sys.path[:] = sys.argv[2:]
package = sys.modules["workflows"] = types.ModuleType("workflows")
package.__path__ = [sys.argv[1]]
from workflows.sources.sandbox_process import serve
serve()
"""


class PastCap(Invalid):
    """A file needed more memory or time than it may have."""


class Sandbox:
    def __init__(self) -> None:
        passed = {name: os.environ[name] for name in PASSED_VARIABLES if name in os.environ}
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-c", BOOT, str(Path(__file__).parents[1]), *filter(None, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"OPENBLAS_NUM_THREADS": "1", **passed},
        )
        self.reusable_until = 0.0

    def call(self, function: Callable[[], T], memory: int, seconds: float, patience: float) -> T:
        assert self.process.stdin
        assert self.process.stdout
        self.reusable_until, deadline = 0.0, time.monotonic() + patience
        timer = threading.Timer(patience, self.process.kill)
        timer.daemon = True
        timer.start()
        try:
            pickle.dump((memory, seconds, patience, pickle.dumps(function)), self.process.stdin)
            self.process.stdin.flush()
            ending, value, is_lean = pickle.load(self.process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            if self.process.wait() == -signal.SIGPROF or time.monotonic() >= deadline:
                raise TimeoutError from None
            raise MemoryError from None  # Code in C or Rust that is refused memory takes its process with it.
        finally:
            timer.cancel()
        if ending == "memory":
            raise MemoryError
        self.reusable_until = time.monotonic() + REUSE_SECONDS if is_lean else 0
        if ending == "refused":
            raise value[0](value[1])
        if ending == "failed":
            raise RuntimeError(value[0]) from RuntimeError(value[1])
        return pickle.loads(value)

    @property
    def is_reusable(self) -> bool:
        return time.monotonic() < self.reusable_until and self.process.poll() is None

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError), self.process:
            self.process.kill()


class Pool:
    """Sandboxes for one kind of work, so that a long import holds up no query. One is kept ready between calls."""

    _idle: Sandbox | None
    _lock: threading.Lock
    _slots: threading.BoundedSemaphore

    def __init__(self, at_once: int) -> None:
        self.at_once = at_once
        self._forget()
        # A forked child that shared its parent's pipes would read the parent's answers.
        os.register_at_fork(after_in_child=self._forget)
        atexit.register(self._keep, None)

    def call(self, function: Callable[[], T], memory: int, seconds: float, patience: float = 0) -> T:
        """Raises MemoryError or TimeoutError past a cap. `seconds` is of work; `patience`, if more, by the clock."""
        with self._slots:
            with self._lock:
                sandbox, self._idle = self._idle, None
            if sandbox and not sandbox.is_reusable:
                sandbox.close()
                sandbox = None
            sandbox = sandbox or Sandbox()
            try:
                return sandbox.call(function, memory, seconds, max(seconds, patience))
            finally:
                if sandbox.is_reusable:
                    self._keep(sandbox)
                else:
                    sandbox.close()

    def _keep(self, sandbox: Sandbox | None) -> None:
        with self._lock:
            spare, self._idle = self._idle, sandbox
        if spare:
            spare.close()

    def _forget(self) -> None:
        self._idle = None
        self._lock, self._slots = threading.Lock(), threading.BoundedSemaphore(self.at_once)


_files, _calendars = Pool(at_once=3), Pool(at_once=4)
# These are given passwords, so they never read anyone's file.
_databases = Pool(at_once=4)


def read_file(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call it within the caps for the size of the file, which is its first argument that is a path or bytes."""
    return _read(_files, limits.READ_MEMORY_BYTES, limits.READ_SECONDS, partial(function, *args, **kwargs))


def read_calendar(function: Callable[..., T], /, *args: Any) -> T:
    """The same under lower caps, since a page or a brief is waiting."""
    return _read(_calendars, limits.CALENDAR_MEMORY_BYTES, limits.CALENDAR_SECONDS, partial(function, *args))


def read_database(function: Callable[..., T], /, *args: Any) -> T:
    """A server may ignore its own deadline, or never answer. Ending the process ends the wait whatever it does."""
    memory, seconds = limits.READ_MEMORY_BYTES, limits.FETCH_SECONDS
    try:
        return _databases.call(_spoken(partial(function, *args, seconds)), memory, seconds)
    except MemoryError:
        message = _("The result needs more than %(size)s MB of memory. Select less.")
        raise PastCap(message % {"size": f"{memory // limits.MEGABYTE:,}"}) from None
    except TimeoutError:
        message = _("The database did not finish within %(seconds)s seconds. Select less, or add an index.")
        raise PastCap(message % {"seconds": f"{seconds:g}"}) from None


def _read(pool: Pool, memory: int, seconds: float, reading: partial[T]) -> T:
    file = next(each for each in reading.args if isinstance(each, Path | bytes))
    megabytes = (len(file) if isinstance(file, bytes) else file.stat().st_size) // limits.MEGABYTE
    memory, seconds = memory + megabytes * limits.EXTRA_MEMORY_BYTES, seconds + megabytes * limits.EXTRA_SECONDS
    try:
        return pool.call(_spoken(reading), memory, seconds, patience=BUSY_MACHINE * seconds)
    except MemoryError:
        message = _("Reading this file takes more than %(size)s MB of memory, which is the limit for its size.")
        problem = message % {"size": f"{memory // limits.MEGABYTE:,}"}
    except TimeoutError:
        message = _("Reading this file takes more than %(seconds)s seconds, which is the limit for its size.")
        problem = message % {"seconds": f"{seconds:g}"}
    advice = (
        _("Look for an event that repeats very often.") if pool is _calendars else _("Split it, or export it again.")
    )
    raise PastCap(f"{problem} {advice}")


def _spoken(reading: Callable[[], T]) -> Callable[[], T]:
    passed = {name: getattr(settings, name) for name in PASSED_SETTINGS}
    return partial(_speaking, translation.get_language(), passed, reading)


def _speaking(language: str | None, passed: dict[str, Any], reading: Callable[[], T]) -> T:
    """Inside the sandbox: as much of Django as it takes to word a refusal."""
    if not settings.configured:
        settings.configure(**passed)
        apps.populate([])
    for name, value in passed.items():
        setattr(settings, name, value)
    with translation.override(language):
        return reading()
