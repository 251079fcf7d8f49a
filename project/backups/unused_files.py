"""Deleting the files that nothing names any longer. No count of uses is kept, so none can be wrong."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db.models import Min, TextField
from django.db.models.functions import Cast

from workflows.files import store
from workflows.mail.outbox import SavedMail
from workflows.models import Attempt, Branch
from workflows.support import clock


def delete(days: float) -> int:
    """Of those that were last given more than so many days ago."""
    # A step that is under way may have stored a file that its result, not yet committed, is about to name.
    running = Branch.objects.filter(status=Branch.Status.RUNNING, lease_until__isnull=False).values("attempt")
    began = Attempt.objects.filter(pk__in=running).aggregate(at=Min("started_at"))["at"]
    return store.delete_unmentioned(min(clock.now() - timedelta(days=days), began or clock.now()), _stored_text())


def delete_by_setting() -> None:
    if settings.COUNTERSIGN_RETENTION_DAYS:
        delete(settings.COUNTERSIGN_RETENTION_DAYS)


def _stored_text() -> Iterator[str]:
    """Every column that the codec or a signature writes has a name that ends in `_json`."""
    columns: list[tuple[Any, str]] = [
        (model, field.name) for model in apps.get_models() for field in model._meta.concrete_fields
    ]
    for model, name in [(SavedMail, "attachments"), *(each for each in columns if each[1].endswith("_json"))]:
        texts = model._base_manager.annotate(as_text=Cast(name, TextField())).filter(as_text__contains="digest")
        yield from texts.values_list("as_text", flat=True).iterator(100)
