"""What runs inside a sandbox: a pickled call in, and how it ended out. It has none of Countersign's secrets."""

import contextlib
import os
import pickle
import re
import resource
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

from workflows.sources import limits

IDLE_SECONDS = 60
# Whoever asked has no cap on memory, so anything large must be written to a file.
LARGEST_REPLY = 4 * limits.RESULT_BYTES
# Freed memory is seldom given back, and would count against the next call.
RETIRE_AT = 256 * limits.MEGABYTE


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # So that nothing a library prints is taken for a reply.
    while True:
        memory, seconds, patience, call = pickle.load(sys.stdin.buffer)
        # Should the parent die, the alarm still ends work that never would.
        signal.alarm(int(patience) + IDLE_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        with contextlib.suppress(ValueError):  # macOS refuses the limit.
            resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.getrlimit(resource.RLIMIT_DATA)[1]))
        answer = _answer(call, memory)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump((*answer, _peak() < RETIRE_AT), replies)
        replies.flush()
        signal.alarm(IDLE_SECONDS)


def _answer(call: bytes, memory: int) -> tuple[str, Any]:
    try:
        reply = pickle.dumps(pickle.loads(call)())
    except Exception as error:
        # A parser that is refused memory often reports a damaged file instead.
        if _for_want_of_memory(error) or _peak() > 0.8 * memory:
            return "memory", None
        from workflows.support.refusals import Refused  # It loads Django.

        if isinstance(error, Refused):
            return "refused", (type(error), str(error)[:5000])
        return "failed", (f"{type(error).__name__}: {error}"[:2000], traceback.format_exc()[-5000:])
    return ("done", reply) if len(reply) <= LARGEST_REPLY else ("memory", None)


def _for_want_of_memory(error: BaseException | None) -> bool:
    if error is None:
        return False
    return "Memory" in type(error).__name__ or _for_want_of_memory(error.__cause__ or error.__context__)


def _peak() -> int:
    """Not from `getrusage`, which starts at the parent's own peak."""
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            return int(found[1]) * 1024
    return 0
