"""The one clock. It follows the database's, so machines whose own clocks differ agree on every lease and deadline.

Between two readings of that it counts the time that has passed, so setting this machine's clock does not move it.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic

from django.db import connection

READING = "SELECT clock_timestamp()"

# The database's time when the monotonic clock read zero. None on SQLite, which shares the machine's clock.
_zero: float | None = None


def now() -> datetime:
    return datetime.now(UTC) if _zero is None else datetime.fromtimestamp(_zero + monotonic(), UTC)


def follow(read: Callable[[], datetime]) -> None:
    """Move only as far as a reading of the database's clock proves, so a slow one corrects less and never misleads."""
    global _zero
    asked_at, theirs, answered_at = monotonic(), read().timestamp(), monotonic()
    ours = time.time() - answered_at if _zero is None else _zero
    _zero = min(max(ours, theirs - answered_at), theirs - asked_at)


def sync() -> None:
    """For a process that keeps its connection. A new one, and each test of an old one, reads the clock too."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            follow(lambda: cursor.execute(READING).fetchone()[0])
