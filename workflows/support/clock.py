"""The one clock. It follows the database's, so machines whose own clocks differ agree on every lease and deadline."""

import time
from datetime import UTC, datetime, timedelta

from django.db import connection

_skew = timedelta()


def now() -> datetime:
    return datetime.now(UTC) + _skew


def sync() -> None:
    """Measure this machine against the database. SQLite shares the machine's clock."""
    global _skew
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            before = time.time()
            cursor.execute("SELECT clock_timestamp()")
            trip = time.time() - before
            # A slow round trip says little about when the database read its clock.
            if trip < 0.1:
                _skew = timedelta(seconds=cursor.fetchone()[0].timestamp() - (before + trip / 2))
