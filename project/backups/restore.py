"""Fills an empty database from a backup: builds the schema that the rows had, loads them, then migrates onward."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from project.accounts.models import User
from project.backups import aftermath, archive
from project.config import environment, keys, schema
from workflows.runtime import presence
from workflows.support.refusals import Conflict, Invalid

BATCH_ROWS, BATCH_BYTES = 500, 8_000_000


@dataclass(frozen=True)
class Restored:
    made_at: str
    rows: int
    aftermath: aftermath.Aftermath


def restore(path: Path) -> Restored:
    try:
        with ZipFile(path) as backup:
            manifest = json.loads(backup.read(archive.MANIFEST))
            _check_version(manifest)
            key = _signing_key(backup, manifest)
            _clear_unused_database()
            state = MigrationExecutor(connection).migrate(list(manifest["migrations"].items()))
            keys.adopt(settings.COUNTERSIGN_HOME / "signing.key", key)
            settings.COUNTERSIGN_SIGNING_KEY = key
            _load(backup, manifest["tables"], state.apps.get_models(include_auto_created=True))
    except OSError as error:
        raise Invalid(f"{path} could not be read: {error.strerror}.") from error
    except (BadZipFile, EOFError, zlib.error, KeyError, ValueError) as error:
        raise Invalid(f"{path} is damaged, or is not a Countersign backup. Nothing was restored.") from error
    except (DataError, IntegrityError) as error:
        raise Invalid(f"The database refused the backup's rows, so nothing was restored: {error}") from error
    schema.prepare()
    rows = sum(table["rows"] for table in manifest["tables"].values())
    return Restored(manifest["made_at"], rows, aftermath.secure(manifest["made_at"]))


def _check_version(manifest: dict[str, Any]) -> None:
    known = MigrationExecutor(connection).loader.graph.nodes
    if manifest["format"] > archive.FORMAT or any(each not in known for each in manifest["migrations"].items()):
        raise Invalid("This backup was made by a later version of Countersign. Upgrade, then restore it.")


def _signing_key(backup: ZipFile, manifest: dict[str, Any]) -> str:
    if keys.fingerprint(settings.COUNTERSIGN_SIGNING_KEY) == manifest["key_fingerprint"]:
        return str(settings.COUNTERSIGN_SIGNING_KEY)
    if archive.KEY in backup.namelist() and not environment.text("COUNTERSIGN_SIGNING_KEY"):
        return backup.read(archive.KEY).decode()
    raise Invalid(
        "This backup's approvals were signed with another key. "
        "Give COUNTERSIGN_SIGNING_KEY the value that it had when the backup was made, or unset it if it had none."
    )


def _clear_unused_database() -> None:
    schema.require_recent_sqlite()
    if not connection.introspection.table_names():
        return
    schema.prepare()
    if User.objects.exists():
        raise Conflict(
            "This database is in use, and a restore never overwrites one. "
            "Point COUNTERSIGN_HOME at a new folder, or DATABASE_URL at a new database."
        )
    if presence.alive():
        raise Conflict("Countersign is running on this database. Stop it, then restore.")
    with connection.schema_editor() as editor:
        for table in [*connection.introspection.django_table_names(only_existing=True), "django_migrations"]:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


@transaction.atomic
def _load(backup: ZipFile, tables: dict[str, Any], known: list[type[models.Model]]) -> None:
    by_table = {model._meta.db_table: model for model in known if not model._meta.proxy}
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        for name, table in tables.items():
            _load_table(backup, by_table[name], table["columns"])
            if by_table[name]._base_manager.count() != table["rows"]:
                raise ValueError(f"Rows of {name} are missing.")
        for statement in connection.ops.sequence_reset_sql(no_style(), known):
            cursor.execute(statement)


def _load_table(backup: ZipFile, model: type[models.Model], columns: list[str]) -> None:
    fields = {field.attname: field for field in model._meta.concrete_fields}
    model._base_manager.all()._raw_delete(connection.alias)  # whatever a migration put there
    batch: list[models.Model] = []
    size = 0
    with backup.open(archive.member(model._meta.db_table)) as file:
        for line in file:
            row = json.loads(line)
            if connection.vendor == "postgresql" and rb"\u0000" in line:
                row = _without_nul(row)
            values = zip(columns, row, strict=True)
            batch.append(model(**{name: archive.from_value(fields[name], value) for name, value in values}))
            size += len(line)
            if len(batch) >= BATCH_ROWS or size >= BATCH_BYTES:
                model._base_manager.bulk_create(batch)
                batch, size = [], 0
    model._base_manager.bulk_create(batch)


def _without_nul(value: Any) -> Any:
    """SQLite stores NUL characters; PostgreSQL can't."""
    if isinstance(value, list):
        return [_without_nul(item) for item in value]
    if isinstance(value, dict):
        return {_without_nul(key): _without_nul(item) for key, item in value.items()}
    return value.replace("\x00", "\ufffd") if isinstance(value, str) else value
