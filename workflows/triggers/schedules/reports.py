"""Telling a schedule's owner how its runs ended."""

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from workflows.engine.locks import lock_run
from workflows.engine.masks import Mask
from workflows.models import Run
from workflows.notices.sender import notify
from workflows.support import clock
from workflows.support.people import speaking_as
from workflows.translator import for_reader
from workflows.triggers.schedules.models import Schedule, Tick


def report_finished_runs() -> None:
    # As a join, SQLite would start from every run that has ever ended.
    has_ended = Exists(Run.objects.filter(pk=OuterRef("run"), status__in=Run.FINAL))
    for tick in Tick.objects.filter(has_ended, to_report=True).select_related("schedule__owner")[:100]:
        assert tick.run_id
        with transaction.atomic(), speaking_as(tick.schedule.owner):
            run = lock_run(tick.run_id)  # It may be being retried.
            if run.is_over and Tick.objects.filter(pk=tick.pk, to_report=True).update(to_report=False):
                _report(tick.schedule, run)


def report_again(run: Run, **details: object) -> None:
    Tick.objects.filter(run=run).update(to_report=True)


def _report(schedule: Schedule, run: Run) -> None:
    if run.status == Run.Status.FAILED:
        report_trouble(schedule, run.error, run.get_absolute_url())
    elif run.status == Run.Status.COMPLETED and schedule.email_result:
        result = Mask(run).plain(run.result_json)
        text = result if isinstance(result, str) and result else _("Your scheduled run has finished.")
        words = _("Open it in Countersign")
        link = f"[{words}]({settings.COUNTERSIGN_URL}{run.get_absolute_url()})"
        subject = f"{schedule.label} · {run.created_at.astimezone(schedule.owner.zone):%Y-%m-%d}"
        notify(schedule.owner, subject, f"{text}\n\n{link}", key=f"scheduled:{run.public_id}", markdown=True)


def report_trouble(schedule: Schedule, reason: str, page: str) -> None:
    """At most once a day, however often the schedule runs."""
    notify(
        schedule.owner,
        _("Your scheduled “%(workflow)s” failed") % {"workflow": schedule.label},
        f"{for_reader(reason)}\n\n{settings.COUNTERSIGN_URL}{page}",
        key=f"schedule-failed:{schedule.public_id}:{clock.now().astimezone(schedule.zone).date()}",
    )
