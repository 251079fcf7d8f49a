"""Living through a database that restarts, can't be reached or is full. That must fail no run."""

import sqlite3
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from django.conf import settings
from django.db import Error, InterfaceError, InternalError, OperationalError, connection

from workflows.runtime import room

Value = TypeVar("Value")

PAUSE_SECONDS = 0.25
# SQLSTATEs: a failed connection, a server that is stopping or starting, a session that idled in a transaction.
CONNECTION_ENDED = ("08", "57P", "25P03")
# SQLite reports a full disk as either, depending on which file it was writing.
CANNOT_WRITE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

# A pooler keeps a new connection waiting while the database is down, and does not refuse it.
SLOW_CONNECTION_SECONDS = 1

_ended_at = float("-inf")


def mark_as_ours(error: Error) -> None:
    """For our backends to call. Without this, an error is taken to come from some database of a step's."""
    vars(error)["from_our_database"] = True


def is_outage(error: BaseException | None) -> bool:
    """Whether it comes, however it has been wrapped, of our own database being lost or full."""
    while error:
        if isinstance(error, room.DiskFull):
            return True
        if isinstance(error, OperationalError | InterfaceError | InternalError) and "from_our_database" in vars(error):
            if isinstance(error.__cause__, sqlite3.Error):
                return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF in CANNOT_WRITE
            # There is no state if the server never answered.
            state = getattr(error.__cause__, "sqlstate", None)
            return state is None or state.startswith((*CONNECTION_ENDED, room.DISK_FULL))
        error = error.__cause__ or error.__context__
    return False


def wait_out(stop: threading.Event | None = None) -> bool:
    """Connect afresh and find room, however long that takes. True if more was wrong than this connection."""
    global _ended_at
    was_down, stop = False, stop or threading.Event()
    began = time.monotonic()
    while not (stop.is_set() or connection.in_atomic_block):
        try:
            connection.close()
            room.require()
            break
        except Error:
            was_down = True
            stop.wait(PAUSE_SECONDS)
    if was_down := was_down or time.monotonic() - began > SLOW_CONNECTION_SECONDS:
        _ended_at = time.monotonic()
    return was_down


def outlast(work: Callable[[], Value]) -> Value:
    """Repeat a whole transaction until it is not cut off. One that was cut off may have been committed."""
    while True:
        try:
            return work()
        except Error as error:
            if not is_outage(error) or connection.in_atomic_block:
                raise
        time.sleep(PAUSE_SECONDS)
        wait_out()


def has_just_ended() -> bool:
    """Nobody could renew a lease during an outage, so for a while a lapsed one says nothing about its worker."""
    return time.monotonic() < _ended_at + settings.COUNTERSIGN_LEASE_SECONDS
