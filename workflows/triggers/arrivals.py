"""From an arrival to its run.

An arrival is stored with its mark in one transaction, and its run is started in one more, each under the trigger's
lock. So a crash, a second scheduler or a second delivery can't make two runs, or none.
"""

import logging
from datetime import timedelta

from django.conf import settings
from django.db import OperationalError, transaction
from django.utils.translation import gettext as _

from workflows.engine import access, runs
from workflows.notices.sender import notify
from workflows.support import clock, codec
from workflows.support.people import speaking_as
from workflows.support.redaction import storable
from workflows.support.refusals import Refused
from workflows.translator import for_reader
from workflows.triggers.models import Arrival, Trigger

log = logging.getLogger(__name__)

# Few enough that SQLite's other writers, and the scheduler's other passes, don't notice the wait.
AT_ONCE = 50


def start(trigger: Trigger, arrival: Arrival) -> None:
    """Raises `Refused` if the run can't be started."""
    given = {**codec.loads(arrival.input_json), **trigger.input}
    reference = " ".join(storable(arrival.subject or trigger.name).split())[: runs.MAX_LABEL]
    arrival.run = runs.start(trigger.workflow, trigger.owner, given, reference=reference)
    arrival.outcome, arrival.detail, arrival.started_at = Arrival.Outcome.STARTED, "", clock.now()
    arrival.save()


def start_queued() -> None:
    for trigger in Trigger.objects.filter(is_paused=False, kind=Trigger.Kind.MAILBOX).select_related("owner"):
        if trigger.queued.exists() and room(trigger):
            with speaking_as(trigger.owner):
                if problem := why_not_start(trigger):
                    report_trouble(trigger, problem)
                else:
                    _start_some(trigger.pk)


def room(trigger: Trigger) -> int:
    """How many more runs it may start in this hour."""
    started = trigger.arrivals.filter(started_at__gt=clock.now() - timedelta(hours=1))
    return max(trigger.hourly_cap - started.count(), 0)


def why_not_start(trigger: Trigger) -> str:
    """A cause that lies in no arrival. Mail waits in the queue until it is mended."""
    try:
        access.require_may_start(trigger.owner, runs.find_workflow(trigger.workflow))
    except Refused as refusal:
        names = {
            "owner": trigger.owner,
            "why": refusal if trigger.owner.is_active else _("This account was switched off."),
        }
        return _("No run can be started for %(owner)s. %(why)s") % names
    return ""


@transaction.atomic
def _start_some(trigger_id: int) -> None:
    for trigger in Trigger.objects.select_for_update().filter(pk=trigger_id, is_paused=False):
        for arrival in trigger.queued.order_by("pk")[: min(room(trigger), AT_ONCE)]:
            try:
                with transaction.atomic():
                    start(trigger, arrival)
            except OperationalError:
                raise
            except Exception as error:
                # The input's validators are an author's code, and one message must not hold up the rest.
                if not isinstance(error, Refused):
                    log.exception("Trigger %s could not start a run", trigger.public_id)
                trigger.arrivals.filter(pk=arrival.pk).update(
                    outcome=Arrival.Outcome.FAILED, detail=storable(str(error))
                )
                report_trouble(trigger, str(error))


def report_trouble(trigger: Trigger, problem: str, *, tell_owner: bool = True) -> None:
    """Show it as the last error, and tell the owner once a day. A cause that repeats is stored once in ten seconds."""
    now, problem = clock.now(), storable(problem)[:1000]
    if trigger.error == problem and trigger.is_failing and now - (trigger.failed_at or now) < timedelta(seconds=10):
        return
    trigger.error, trigger.failed_at = problem, now
    with transaction.atomic(), speaking_as(trigger.owner):
        Trigger.objects.filter(pk=trigger.pk).update(error=problem, failed_at=now)
        if tell_owner:
            notify(
                trigger.owner,
                _("The trigger “%(name)s” needs attention") % {"name": trigger.name},
                f"{for_reader(problem)}\n\n{settings.COUNTERSIGN_URL}{trigger.get_absolute_url()}",
                key=f"trigger-failed:{trigger.public_id}:{now.astimezone(trigger.owner.zone).date()}",
            )
