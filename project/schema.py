"""Brings the database up to date before a command runs: once, however many commands start together."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder

from workflows.redaction import redact

MIGRATION_LOCK = 0x436F756E


class Unusable(Exception):
    pass


def prepare() -> None:
    try:
        # Taken before connecting: two processes that switch a new SQLite file to WAL at once make one of them fail.
        with (settings.COUNTERSIGN_HOME / "prepare.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if is_behind():
                with _alone_among_machines():
                    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except DatabaseError as error:
        raise Unusable(error) from error


def is_behind() -> bool:
    """Compares file names, which is many times quicker than loading the migrations."""
    applied = MigrationRecorder(connection).applied_migrations()
    return any(
        (app.label, file.stem) not in applied
        for app in apps.get_app_configs()
        for file in Path(app.path).glob("migrations/[0-9]*.py")
    )


def explain(error: Exception) -> str:
    config = connection.settings_dict
    cause = redact(str(error)).strip().partition("\n")[0].rstrip(".")
    if connection.vendor == "sqlite":
        return (
            f"The database {config['NAME']} can't be used: {cause}. Check the file and the disk, or restore a backup."
        )
    return f"The database can't be used: {cause}. Check that PostgreSQL is running and that DATABASE_URL is right."


@contextmanager
def _alone_among_machines() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            cursor.execute("SET idle_in_transaction_session_timeout = 0")
    try:
        yield
    finally:
        connection.close()  # which releases the lock
