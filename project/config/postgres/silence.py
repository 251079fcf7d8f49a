"""A deadline on every wait for the server.

A connection that a firewall or a failover has dropped says nothing, and TCP may take hours to notice, or never does if
a proxy holds its end open. A slow statement says nothing either. So after a silence the server is asked, on another
connection, whether it is still at work. If it is not, the connection counts as lost.
"""

import time
from collections.abc import Generator
from contextlib import closing
from types import SimpleNamespace
from typing import Any, Self

import psycopg
from django.conf import settings

LEAST_SECONDS = 2
# An answer that left the server just before it was asked may still be on its way.
LAST_WORD_SECONDS = 1
# Behind a pooler, which session is ours can't be known, so any that has been busy for long enough may be.
AT_WORK = """
    SELECT 1 FROM pg_stat_activity
    WHERE state = 'active' AND coalesce(wait_event_type, '') <> 'Client' AND datname = current_database()
    AND (pid = %(pid)s OR %(is_pooled)s AND query_start < now() - %(seconds)s * interval '1 second')
"""


def patience() -> float:
    return float(max(settings.COUNTERSIGN_LEASE_SECONDS / 3, LEAST_SECONDS))


class Connection(psycopg.Connection[Any]):
    is_pooled = False
    # Empty for the connection that asks, which gets no second opinion.
    _reached_by: dict[str, Any]

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        opened = super().connect(conninfo, **options)
        opened._reached_by = options
        return opened

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        return super().wait(self._unless_silent(gen), *args, **options)

    def _unless_silent(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """The driver resumes an exchange ten times a second, with whether the socket is ready."""
        deadline, is_given_up = 0.0, False
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    deadline, is_given_up = 0, False
                elif not deadline:
                    deadline = time.monotonic() + patience()
                elif time.monotonic() > deadline:
                    if is_given_up:
                        self.pgconn.finish()
                        raise psycopg.OperationalError("the connection to the database went silent")
                    is_given_up = not self._is_at_work()
                    deadline = time.monotonic() + (LAST_WORD_SECONDS if is_given_up else patience())
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value

    def _is_at_work(self) -> bool:
        if not self._reached_by:
            return False
        about = {"pid": self.info.backend_pid, "is_pooled": self.is_pooled, "seconds": patience() / 2}
        try:
            with closing(Connection.connect(**self._reached_by)) as other:
                other._reached_by = {}
                return other.execute(AT_WORK, about).fetchone() is not None
        except psycopg.Error:
            return False


# What Django is given in place of the module.
DRIVER: Any = SimpleNamespace(**{**vars(psycopg), "connect": Connection.connect})
