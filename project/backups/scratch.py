"""A throwaway copy of the installation, in which a command can do anything and reach no worker or mail server."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import connection, connections, transaction
from django.db.migrations.recorder import MigrationRecorder

from project.backups import backup

ALIAS = "scratch"
MARK = "scratch-copy"


def is_here() -> bool:
    """Whether this process is using such a copy."""
    return (settings.COUNTERSIGN_HOME / MARK).exists()


@contextmanager
def installation() -> Iterator[dict[str, str]]:
    """Gives the environment of a process that is to use the copy."""
    with TemporaryDirectory(dir=settings.COUNTERSIGN_HOME, prefix="scratch-") as name:
        home = Path(name)
        (home / MARK).touch()
        shutil.copytree(settings.COUNTERSIGN_HOME / "locale", home / "locale")
        (_copy_file if connection.vendor == "sqlite" else _copy_rows)(home / "countersign.sqlite3")
        connection.close()
        # Empty rather than absent, or `.env` would fill them in again.
        yield os.environ | {
            **dict.fromkeys(["DATABASE_URL", "REDIS_URL", "EMAIL_URL"], ""),
            "COUNTERSIGN_HOME": name,
            "COUNTERSIGN_SIGNING_KEY": settings.COUNTERSIGN_SIGNING_KEY,
            "COUNTERSIGN_URL": settings.COUNTERSIGN_URL,
        }


def _copy_file(path: Path) -> None:
    connection.ensure_connection()
    with closing(sqlite3.connect(path)) as copy:
        connection.connection.backup(copy)


def _copy_rows(path: Path) -> None:
    config = connections.configure_settings({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}})
    connections.settings[ALIAS] = config["default"]
    models: list[Any] = [MigrationRecorder.Migration, *apps.get_models(include_auto_created=True)]
    models = [model for model in models if not model._meta.proxy]
    with closing(connections[ALIAS]) as copy:
        with copy.schema_editor() as editor:
            for model in models:
                if not model._meta.auto_created:
                    editor.create_model(model)
        with backup.snapshot(), transaction.atomic(ALIAS):
            for model in models:
                at_a_time = backup.rows_at_a_time(model)
                rows = model._base_manager.iterator(at_a_time)
                while some := list(islice(rows, at_a_time)):
                    model._base_manager.using(ALIAS).bulk_create(some)
