"""The trail as files, written piece by piece so that its length doesn't matter."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from approvals.audit.chain import in_order
from approvals.models import AuditEntry
from workflows.files.spreadsheets import csv_line

COLUMNS = (
    *("number", "at", "actor", "event", "subject", "status", "version"),
    *("reason", "rule", "payload_hash", "detail", "previous", "signature"),
)


def as_json(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    """Exactly what was signed, so that whoever holds the key can check it elsewhere."""
    yield "["
    for index, row in enumerate(_rows(entries)):
        yield ("," if index else "") + "\n" + json.dumps(row, ensure_ascii=False)
    yield "\n]\n"


def as_csv(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    yield csv_line(COLUMNS)
    for row in _rows(entries):
        yield csv_line(row[column] for column in COLUMNS)


def _rows(entries: QuerySet[AuditEntry]) -> Iterator[dict[str, Any]]:
    for entry in in_order(entries):
        erased = {"erasure_seal": entry.erasure_seal} if entry.erasure_seal else {}
        yield {**entry.signed_fields(), "signature": entry.signature, **erased}
