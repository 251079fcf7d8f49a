"""Starting, reusing and killing the processes that run SQL."""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

import workflows
from workflows.refusals import Invalid
from workflows.sources import limits

# Well short of the time after which an idle process ends itself.
REUSE_SECONDS = 45
AT_ONCE = 4

# The packages above the process's module are left empty, since importing them would load the whole engine.
BOOT = """
import sys, types
sys.path[:] = sys.argv[2:]
package = sys.modules["workflows"] = types.ModuleType("workflows")
package.__path__ = [sys.argv[1]]
from workflows.sources.sql.process import serve
serve()
"""


class BadQuery(Invalid):
    """The SQL is wrong or not allowed. The message says why, well enough to rewrite it."""


class BadSyntax(BadQuery):
    pass


class Sandbox:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-c", BOOT, str(Path(workflows.__file__).parent), *filter(None, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"OPENBLAS_NUM_THREADS": "1", "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")},
        )
        self.used_at = time.monotonic()

    def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        assert self.process.stdin
        assert self.process.stdout
        deadline = time.monotonic() + seconds
        timer = threading.Timer(seconds, self.process.kill)
        timer.start()
        try:
            self.process.stdin.write(json.dumps({**request, "seconds": seconds}).encode() + b"\n")
            self.process.stdin.flush()
            line = self.process.stdout.readline()
        except BrokenPipeError:
            line = b""
        finally:
            timer.cancel()
        self.used_at = time.monotonic()
        if line.endswith(b"\n"):
            return json.loads(line)
        if self.used_at >= deadline:
            raise TimeoutError(
                _("The query was stopped after %(seconds)s seconds. Filter or group it more.")
                % {"seconds": f"{seconds:g}"}
            )
        raise _too_big()

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError), self.process:
            self.process.kill()


_idle: list[Sandbox] = []
_lock = threading.Lock()
_slots = threading.BoundedSemaphore(AT_ONCE)


def ask(request: dict[str, Any], seconds: float) -> dict[str, Any]:
    with _slots:
        sandbox = _take()
        try:
            reply = sandbox.ask(request, seconds)
            if reply.get("refused") == "memory":
                raise _too_big()
        except BaseException:
            sandbox.close()
            raise
        with _lock:
            _idle.append(sandbox)
            spare, _idle[:] = _idle[:-1], _idle[-1:]
        for each in spare:
            each.close()
    if "refused" in reply:
        raise BadQuery(_("Only one SELECT statement can be run. A PIVOT must list its values with IN."))
    if reply.get("error", "").startswith("Parser Error"):
        hint = _('A name that has spaces or is a word of SQL needs double quotation marks, like "order".')
        raise BadSyntax(_("The query failed: %(error)s") % {"error": reply["error"]} + f"\n{hint}")
    if "error" in reply:
        raise BadQuery(_("The query failed: %(error)s") % {"error": reply["error"]})
    return reply


def _take() -> Sandbox:
    with _lock:
        sandbox = _idle.pop() if _idle else None
    if sandbox and sandbox.process.poll() is None and time.monotonic() - sandbox.used_at < REUSE_SECONDS:
        return sandbox
    if sandbox:
        sandbox.close()
    return Sandbox()


def _too_big() -> BadQuery:
    return BadQuery(
        _("The query needs more than %(size)s MB of memory. Filter or group it more.")
        % {"size": limits.QUERY_MEMORY_BYTES // limits.MEGABYTE}
    )


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _forget() -> None:
    """A forked child that shared its parent's pipes would read the parent's answers."""
    global _lock, _slots
    _idle.clear()
    _lock, _slots = threading.Lock(), threading.BoundedSemaphore(AT_ONCE)


os.register_at_fork(after_in_child=_forget)
