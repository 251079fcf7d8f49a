"""PostgreSQL, reached directly or through a pooler such as PgBouncer.

A pooler may give each transaction another session. So behind one nothing is left in a session: no setting, prepared
statement, cursor or lock. It is known by the process id that it announces, which is not the server's.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.conf import settings
from django.db.backends.postgresql import base

from project.config.own_errors import MarksOwnErrors
from project.config.postgres import silence
from project.config.postgres.pipeline import Pipeline
from workflows.support import clock

MIGRATION_LOCK = 0x436F756E
LEAST_IDLE_SECONDS = 5


class DatabaseWrapper(MarksOwnErrors, base.DatabaseWrapper):
    Database = silence.DRIVER
    is_pooled = False
    pipeline: Pipeline
    _is_migrating = False

    @property
    def _idle_limit(self) -> int:
        """A process frozen inside a transaction must not hold a run's lock for longer than it could hold its lease."""
        return 0 if self._is_migrating else int(max(settings.COUNTERSIGN_LEASE_SECONDS, LEAST_IDLE_SECONDS) * 1000)

    def connect(self) -> None:
        super().connect()
        with self.wrap_database_errors:
            self._read_clock()

    def is_usable(self) -> bool:
        """Asked once in each request, which keeps a web server's clock right at no cost."""
        if self.connection is None:
            return False
        try:
            self._read_clock()
        except self.Database.Error:
            return False
        return True

    def _read_clock(self) -> None:
        clock.follow(lambda: self.connection.execute(clock.READING).fetchone()[0])

    def get_new_connection(self, conn_params: Any) -> Any:
        opened = super().get_new_connection(conn_params)
        try:
            opened.autocommit = True
            set_if_direct = (
                "SELECT CASE WHEN pg_backend_pid() = %s"
                " THEN set_config('idle_in_transaction_session_timeout', %s, false) END"
            )
            [limit] = opened.execute(set_if_direct, [opened.info.backend_pid, str(self._idle_limit)]).fetchone()
        except BaseException:
            opened.close()
            raise
        self.is_pooled = opened.is_pooled = limit is None
        self.pipeline = Pipeline(opened, may_prepare=not self.is_pooled)
        return opened

    def create_cursor(self, name: str | None = None) -> Any:
        """Whatever the cursor does must come after what is waiting, and may change what was read ahead."""
        self.pipeline.send()
        self.pipeline.forget_all()
        return super().create_cursor(name)

    def _commit(self) -> None:
        if self.connection is not None:
            with self.wrap_database_errors:
                self.pipeline.commit()

    def _rollback(self) -> None:
        if self.connection is not None:
            self.pipeline.drop()
        super()._rollback()  # type: ignore[misc]

    def _savepoint_rollback(self, sid: str) -> None:
        self.pipeline.drop()  # Making the savepoint sent all that came before it.
        super()._savepoint_rollback(sid)  # type: ignore[misc]

    def _set_autocommit(self, autocommit: bool) -> None:
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if self.is_pooled and not autocommit:
            with self.wrap_database_errors:
                self.connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = {self._idle_limit}")

    def chunked_cursor(self) -> Any:
        self.ensure_connection()
        return self.cursor() if self.is_pooled and not self.in_atomic_block else super().chunked_cursor()

    @contextmanager
    def migrating(self) -> Iterator[None]:
        """Alone among machines, and in no hurry. The lock lives in a second connection's transaction."""
        with closing(self.copy()) as holder:
            holder._is_migrating = self._is_migrating = True
            try:
                self.close()
                holder.set_autocommit(False)
                holder.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK])
                yield
            finally:
                self._is_migrating = False
                self.close()
