"""Writes the whole database as it was at one instant, while everything keeps running."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.apps import apps
from django.conf import settings
from django.db import connection, models, transaction
from django.db.migrations.recorder import MigrationRecorder

from project.accounts.models import User
from project.backups import archive
from project.config import environment, keys
from workflows.support import clock
from workflows.support.refusals import Conflict, Invalid


def write(path: Path) -> int:
    """Returns the number of rows. The file appears whole or not at all, and only its owner can read it."""
    if path.exists():
        raise Conflict(f"{path} already exists. Name a new file, so that no earlier backup is lost.")
    if not User.objects.exists():
        place = settings.COUNTERSIGN_HOME if connection.vendor == "sqlite" else "The database at DATABASE_URL"
        raise Invalid(
            f"{place} holds no installation, so no backup was written. Check COUNTERSIGN_HOME and DATABASE_URL."
        )
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as backup:
                    rows = _fill(backup)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
    except OSError as error:
        raise Invalid(f"{path} could not be written: {error.strerror}.") from error
    return rows


def _fill(backup: ZipFile) -> int:
    with snapshot():
        manifest: dict[str, Any] = {
            "format": archive.FORMAT,
            "made_at": clock.now().isoformat(),
            "key_fingerprint": keys.fingerprint(settings.COUNTERSIGN_SIGNING_KEY),
            # Sorted, so that each app's latest is the one that stays.
            "migrations": dict(sorted(MigrationRecorder(connection).applied_migrations())),
            "tables": {
                model._meta.db_table: _write_table(backup, model)
                for model in apps.get_models(include_auto_created=True)
                if model._meta.db_table not in archive.LEFT_OUT and not model._meta.proxy
            },
        }
    backup.writestr(archive.MANIFEST, json.dumps(manifest, indent=1))
    # A key that the operator keeps in the environment stays there.
    if not environment.text("COUNTERSIGN_SIGNING_KEY"):
        backup.writestr(archive.KEY, settings.COUNTERSIGN_SIGNING_KEY)
    return sum(table["rows"] for table in manifest["tables"].values())


def _write_table(backup: ZipFile, model: type[models.Model]) -> dict[str, Any]:
    columns, count = [field.attname for field in model._meta.concrete_fields], 0
    with backup.open(archive.member(model._meta.db_table), "w", force_zip64=True) as file:
        for row in model._base_manager.order_by("pk").values_list(*columns).iterator(rows_at_a_time(model)):
            file.write(archive.to_line(row))
            count += 1
    return {"columns": columns, "rows": count}


def rows_at_a_time(model: type[models.Model]) -> int:
    return 8 if any(isinstance(field, models.BinaryField) for field in model._meta.concrete_fields) else 200


@contextmanager
def snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                yield
        else:
            # Not `atomic`, which would take the write lock and stop every run until the backup ended.
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
