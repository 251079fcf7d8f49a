"""Taking the text out of one row."""

from typing import Any

from django.db import models

from approvals import signing
from project.erasure.columns import erased_columns
from project.erasure.needle import Needle

# Keys that differed must still differ, and those that were equal must still be equal.
KEYS = ("idempotency_key", "message_id")


def rewrite(row: Any, needle: Needle) -> list[str]:
    """Change it in memory, and return the columns that changed."""
    changed = []
    for name in erased_columns(row):
        field, value = row._meta.get_field(name), getattr(row, name)
        if isinstance(field, models.JSONField) or not value:
            erased = needle.taken_from_value(value)
        else:
            erased = needle.taken_from_json(value) if name.endswith("_json") else needle.taken_from(value)
        if erased != value:
            erased = f"erased:{signing.sign('erased key', value)}" if name in KEYS else erased
            setattr(row, name, erased[: field.max_length] if isinstance(field, models.CharField) else erased)
            changed.append(name)
    return changed
