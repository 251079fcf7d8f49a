"""The one clock. It follows the database's, so machines whose own clocks differ agree on every lease and deadline."""

from datetime import UTC, datetime, timedelta

from django.db import connection

_skew = timedelta()
_moved = timedelta()


def now() -> datetime:
    return datetime.now(UTC) + _skew + _moved


def sync() -> None:
    """Measure this machine against the database. SQLite shares the machine's clock."""
    global _skew
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            before = datetime.now(UTC)
            cursor.execute("SELECT clock_timestamp()")
            trip = datetime.now(UTC) - before
            # A slow round trip says little about when the database read its clock.
            if trip < timedelta(seconds=0.1):
                _skew = cursor.fetchone()[0] - (before + trip / 2)


def move(by: timedelta) -> None:
    """Shift this process's clock, for tests."""
    global _moved
    _moved += by


def reset() -> None:
    global _moved
    _moved = timedelta()
