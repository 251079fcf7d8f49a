"""Starting the runs that are due.

A schedule's next time moves on in the transaction that starts its run, under the schedule's lock, so any number of
schedulers start one run for each time. Times missed while none was running collapse into one run.
"""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.db import OperationalError, transaction
from django.db.models import Prefetch, Q, QuerySet
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.engine import runs
from workflows.models import Run
from workflows.runtime import presence
from workflows.support import clock
from workflows.support.people import speaking_as
from workflows.support.redaction import storable
from workflows.support.refusals import Refused
from workflows.triggers.schedules import reports, times
from workflows.triggers.schedules.models import Schedule, Tick

log = logging.getLogger(__name__)

TICKS_KEPT = 20
LATE = timedelta(minutes=5)


def start_due_runs() -> None:
    due = Schedule.objects.filter(next_at__lte=clock.now()).order_by("next_at")
    for schedule_id in due.values_list("pk", flat=True)[:100]:
        fire(schedule_id)


@transaction.atomic
def fire(schedule_id: int) -> None:
    now = clock.now()
    schedule = Schedule.objects.select_for_update().filter(pk=schedule_id, next_at__lte=now).first()
    if schedule is None or schedule.next_at is None:
        return
    is_elsewhere = registry.find(schedule.workflow) is None and schedule.workflow in presence.workflows()
    if is_elsewhere and now - schedule.next_at < LATE:
        return  # In a rolling deploy, a scheduler that has the workflow is about to start.
    with speaking_as(schedule.owner):
        _tick(schedule, schedule.next_at, now).save()
    schedule.next_at = next(iter(times.after(now, schedule.cron, schedule.zone)), None)
    schedule.save(update_fields=["next_at"])
    # A failed run may yet be retried, and is then reported again.
    nothing_to_tell = Q(run=None) | (Q(to_report=False) & ~Q(run__status=Run.Status.FAILED))
    for newest_to_go in schedule.ticks.order_by("-id").values_list("pk", flat=True)[TICKS_KEPT : TICKS_KEPT + 1]:
        schedule.ticks.filter(nothing_to_tell, pk__lte=newest_to_go).delete()


def _tick(schedule: Schedule, due_at: datetime, now: datetime) -> Tick:
    tick = Tick(schedule=schedule, due_at=due_at)
    unfinished = schedule.ticks.filter(run__isnull=False).exclude(run__status__in=Run.FINAL)
    if not schedule.owner.is_active:
        tick.outcome, tick.detail = Tick.Outcome.SKIPPED, _("This account was switched off.")
    elif not schedule.may_overlap and unfinished.exists():
        tick.outcome, tick.detail = Tick.Outcome.SKIPPED, _("The run before had not finished.")
    else:
        _start(tick)
        if tick.run and now - due_at > LATE:
            tick.detail = _("Started late, because Countersign was not running at the time.")
    return tick


def _start(tick: Tick) -> None:
    schedule = tick.schedule
    key = f"schedule:{schedule.public_id}:{tick.due_at.timestamp():.0f}"
    try:
        with transaction.atomic():
            tick.run = runs.start(
                schedule.workflow, schedule.owner, schedule.input, idempotency_key=key, reference=schedule.title
            )
    except OperationalError:
        raise
    except Exception as error:
        # The input's validators are an author's code, and one broken schedule must not hold up the rest.
        if not isinstance(error, Refused):
            log.exception("Schedule %s could not start its run", schedule.public_id)
        tick.outcome, tick.detail = Tick.Outcome.FAILED, storable(str(error))
        reports.report_trouble(schedule, tick.detail, schedule.get_absolute_url())
    else:
        tick.outcome, tick.to_report = Tick.Outcome.STARTED, True


def with_latest(**which: Any) -> QuerySet[Schedule]:
    """The newest schedule first. Each has `latest`, a list of its last tick."""
    found = Schedule.objects.filter(**which).select_related("owner").order_by("-id")
    return found.prefetch_related(Prefetch("ticks", newest_first()[:1], to_attr="latest"))


def newest_first() -> QuerySet[Tick]:
    return Tick.objects.select_related("run").defer("run__input_json", "run__result_json").order_by("-id")
