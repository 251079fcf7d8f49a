"""Erasing the text from runs, and from the rows that stand alone. Each transaction takes a few rows."""

from collections.abc import Iterable
from typing import Any

from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils.translation import gettext as _

from approvals.models import AuditEntry, ChatNotice, Reading
from project.erasure.columns import Table
from project.erasure.needle import Needle
from project.erasure.rows import rewrite
from workflows.engine.locks import lock_run
from workflows.models import Run
from workflows.notices.models import Notice
from workflows.sources.models import Import
from workflows.support import clock
from workflows.triggers.models import Arrival, Trigger
from workflows.triggers.schedules.models import Schedule

AT_A_TIME = 20
# These are short-lived, and would be of no use with a part missing.
DELETED = (ChatNotice, Reading, Session)


@transaction.atomic
def close_run(pk: int) -> bool:
    """From here on it can't be retried, so its rows may be rewritten without its lock. False if it is still open."""
    run = lock_run(pk) if Run.objects.filter(pk=pk).exists() else None
    return bool(run and run.is_over and Run.objects.filter(pk=pk).update(erased_at=run.erased_at or clock.now()))


def erase(table: Table, pks: Iterable[Any], needle: Needle) -> None:
    waiting = sorted(pks)
    for start in range(0, len(waiting), AT_A_TIME):
        with transaction.atomic():
            rows = table.model._base_manager.filter(pk__in=waiting[start : start + AT_A_TIME]).order_by("pk")
            for row in rows.select_for_update(no_key=True):
                _erase(row, needle)


def is_in_use(row: Any) -> bool:
    return isinstance(row, Import) and bool(row.run and not row.run.is_over)


def _erase(row: Any, needle: Needle) -> None:
    if isinstance(row, DELETED):
        row.delete()
    elif isinstance(row, AuditEntry):
        _erase_entry(row, needle)
    elif not is_in_use(row):
        changed = rewrite(row, needle)
        stopped = _stopping(row, changed)
        vars(row).update(stopped)
        row.save(update_fields=[*changed, *stopped])


def _erase_entry(entry: AuditEntry, needle: Needle) -> None:
    """One that was already broken loses the text, and stays broken."""
    was_intact = entry.is_intact
    if changed := rewrite(entry, needle):
        entry.erasure_seal = entry.expected_erasure_seal() if was_intact else "broken"
        entry.save(update_fields=[*changed, "erasure_seal"])


def _stopping(row: Any, changed: list[str]) -> dict[str, Any]:
    """What keeps it from being acted on in its altered form."""
    match row:
        case Notice():
            # Raising the fence shuts out a sender that has already read it.
            is_unsent = row.status in (Notice.Status.PENDING, Notice.Status.HELD)
            return {"tries": row.tries + 1, "status": Notice.Status.DROPPED if is_unsent else row.status}
        case Arrival(outcome=Arrival.Outcome.QUEUED):
            return {"outcome": Arrival.Outcome.SKIPPED, "detail": _("Cancelled to erase someone's data.")}
        case Schedule() if "input_json" in changed:
            return {"next_at": None}
        case Trigger() if "input_json" in changed:
            return {"is_paused": True}
    return {}
