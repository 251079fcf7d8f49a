"""Brings the database up to date before a command runs: once, however many commands start together."""

import fcntl
import sqlite3
from contextlib import closing
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils.translation import gettext as _

from workflows.support.redaction import redact

# The first with RETURNING.
OLDEST_SQLITE = (3, 35)


class Unusable(Exception):
    pass


class TooOld(Unusable):
    @property
    def fix(self) -> str:
        return _("Use a Python with a newer SQLite, or set DATABASE_URL to a PostgreSQL database.")


def require_recent_sqlite() -> None:
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < OLDEST_SQLITE:
        versions = {"found": sqlite3.sqlite_version, "needed": ".".join(map(str, OLDEST_SQLITE))}
        raise TooOld(_("This Python has SQLite %(found)s, and Countersign needs %(needed)s or later.") % versions)


def prepare() -> None:
    require_recent_sqlite()
    try:
        # Taken before connecting: two processes that switch a new SQLite file to WAL at once make one of them fail.
        with (settings.COUNTERSIGN_HOME / "prepare.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if is_behind():
                with connection.migrating() if connection.vendor == "postgresql" else closing(connection):  # type: ignore[attr-defined]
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
    if isinstance(error, TooOld):
        return f"{error} {error.fix}"
    config = connection.settings_dict
    cause = redact(str(error)).strip().partition("\n")[0].rstrip(".")
    if connection.vendor == "sqlite":
        return (
            f"The database {config['NAME']} can't be used: {cause}. Check the file and the disk, or restore a backup."
        )
    return f"The database can't be used: {cause}. Check that PostgreSQL is running and that DATABASE_URL is right."
