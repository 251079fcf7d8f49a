"""Gives each Countersign process a wall clock of its own, as if it had its own machine, which a fault can set wrong."""

import ctypes
import gc
import mmap
import time
from datetime import datetime, tzinfo
from pathlib import Path

MOST_MACHINES = 16


def offsets_in(file: Path) -> "memoryview[float]":
    """How many seconds ahead each machine is, in memory that every process shares."""
    with file.open("a+b") as opened:
        opened.truncate(MOST_MACHINES * 8)
        return memoryview(mmap.mmap(opened.fileno(), 0)).cast("d")


def follow(file: Path, machine: int) -> None:
    """For all the Python in this process, whenever it was imported."""
    offsets, true_time = offsets_in(file), time.time

    def now(cls: type[datetime], tz: tzinfo | None = None) -> datetime:
        return cls.fromtimestamp(time.time(), tz)

    time.time = lambda: true_time() + offsets[machine]
    time.time_ns = lambda: int(time.time() * 1e9)
    # A built-in class refuses assignment, and a subclass in its place would break every `isinstance`.
    gc.get_referents(vars(datetime))[0]["now"] = classmethod(now)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime))
