"""The one clock. It follows the database's, so machines whose own clocks differ agree on every lease and deadline.

Between two readings of that it counts the time that has passed, so setting this machine's clock does not move it.
"""

import time
from datetime import UTC, datetime

from django.db import connection

# The database's time when the monotonic clock read zero. None on SQLite, which shares the machine's clock.
_zero: float | None = None


def now() -> datetime:
    return datetime.now(UTC) if _zero is None else datetime.fromtimestamp(_zero + time.monotonic(), UTC)


def follow(reading: datetime, asked_at: float) -> None:
    """The database read its clock between `asked_at`, by the monotonic clock, and now. Move only as far as that shows.

    So a slow answer corrects less, and never misleads.
    """
    global _zero
    answered_at, theirs = time.monotonic(), reading.timestamp()
    ours = time.time() - answered_at if _zero is None else _zero
    _zero = min(max(ours, theirs - answered_at), theirs - asked_at)


def sync() -> None:
    """For a process that keeps its connection. A new one, and each test of an old one, reads the clock too."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            asked_at = time.monotonic()
            cursor.execute("SELECT clock_timestamp()")
            follow(cursor.fetchone()[0], asked_at)
