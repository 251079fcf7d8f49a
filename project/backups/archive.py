"""The backup file: a zip of a manifest, the signing key, and one file of JSON rows for each table.

It names the migrations that its rows fit, so any later version can restore it, into either database.
"""

import base64
import json
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import models
from django.utils.duration import duration_iso_string

FORMAT = 1
MANIFEST, KEY = "manifest.json", "signing.key"
# Rebuilt by themselves, or true only of the running installation.
LEFT_OUT = {
    "accounts_keyfingerprint",
    "accounts_signinattempt",
    "auth_permission",
    "django_content_type",
    "django_session",
    "submissions_submission",
    "workflows_process",
}


def member(table: str) -> str:
    return f"tables/{table}.jsonl"


def to_line(row: Any) -> bytes:
    return json.dumps(row, default=_as_text, separators=(",", ":")).encode() + b"\n"


def from_value(field: "models.Field[Any, Any]", value: Any) -> Any:
    if value is None and isinstance(field, models.JSONField) and not field.null:
        return models.Value(None, models.JSONField())  # JSON's null, not SQL's
    return field.to_python(value)


def _as_text(value: Any) -> str:
    # Django's own encoder drops microseconds.
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"A backup can't hold a {type(value).__name__}.")
