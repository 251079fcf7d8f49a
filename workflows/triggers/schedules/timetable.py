"""Every change to a schedule. A feature that owns one, naming its own page as `managed_at`, calls these too."""

from typing import Any
from zoneinfo import ZoneInfo

from django.contrib.auth import get_user_model
from django.db import transaction
from django.utils.translation import gettext as _

from workflows.engine import access, runs
from workflows.models import Run
from workflows.support import clock, codec
from workflows.support.people import Role, User, require_role
from workflows.support.redaction import storable
from workflows.support.refusals import Conflict, Invalid, NotAllowed
from workflows.triggers.schedules import times
from workflows.triggers.schedules.models import Schedule, Tick

EDITABLE = ("title", "cron", "time_zone", "email_result", "may_overlap")


def create(
    owner: User,
    workflow: str,
    cron: str,
    *,
    input: dict[str, Any] | None = None,
    title: str = "",
    time_zone: str = "",
    email_result: bool = True,
    may_overlap: bool = False,
    managed_at: str = "",
) -> Schedule:
    """An owner who already has exactly this schedule gets that one back, so a double click does not run it twice."""
    schedule = Schedule(
        owner=owner,
        workflow=workflow,
        title=title,
        cron=cron,
        time_zone=time_zone or owner.time_zone,
        email_result=email_result,
        may_overlap=may_overlap,
        managed_at=managed_at,
    )
    _check(schedule, input or {})
    _aim(schedule)
    terms = {name: getattr(schedule, name) for name in ("workflow", "input_json", "managed_at", *EDITABLE)}
    with transaction.atomic():
        get_user_model().objects.select_for_update(no_key=True).get(pk=owner.pk)
        if same := Schedule.objects.filter(owner=owner, next_at__isnull=False, **terms).first():
            return same
        schedule.save()
    return schedule


@transaction.atomic
def update(schedule: Schedule, user: User, *, input: dict[str, Any] | None = None, **fields: Any) -> Schedule:
    if unknown := fields.keys() - EDITABLE:
        raise TypeError(f"A schedule has no editable field {unknown.pop()!r}.")
    # Not even an admin: its runs act in the owner's name.
    if user != schedule.owner:
        raise NotAllowed(_("Only its owner can change a schedule."))
    schedule = _locked(schedule, user)
    before = (schedule.cron, schedule.time_zone)
    for name, value in fields.items():
        setattr(schedule, name, value)
    _check(schedule, schedule.input if input is None else input)
    if not schedule.is_paused and (schedule.cron, schedule.time_zone) != before:
        _aim(schedule)
    schedule.save()
    return schedule


def keep(schedule: Schedule | None, user: User, workflow: str, page: str, **fields: Any) -> Schedule:
    """Add or change a feature's schedule. Its runs propose, and one that waits for approval must not stop the next."""
    if schedule:
        return update(schedule, user, **fields)
    return create(user, workflow, email_result=False, may_overlap=True, managed_at=page, **fields)


@transaction.atomic
def pause(schedule: Schedule, user: User) -> None:
    schedule = _locked(schedule, user)
    schedule.next_at = None
    schedule.save()


@transaction.atomic
def resume(schedule: Schedule, user: User) -> None:
    """Go on from the next time. Those that passed during the pause are not made up."""
    schedule = _locked(schedule, user)
    if schedule.is_paused:
        _aim(schedule)
        schedule.save()


@transaction.atomic
def run_now(schedule: Schedule, user: User) -> Run:
    """An extra run, reported like the others."""
    if user != schedule.owner:
        raise NotAllowed(_("Only its owner can run a schedule, because its runs act in their name."))
    schedule, now = _locked(schedule, user), clock.now()
    run = runs.start(schedule.workflow, user, schedule.input, reference=schedule.title)
    schedule.ticks.create(run=run, due_at=now, outcome=Tick.Outcome.STARTED, to_report=True)
    return run


@transaction.atomic
def delete(schedule: Schedule, user: User) -> None:
    """Its runs are kept, and one under way goes on."""
    _locked(schedule, user).delete()


def _locked(schedule: Schedule, user: User) -> Schedule:
    require_role(user, Role.MEMBER if user.pk == schedule.owner_id else Role.ADMIN)
    if locked := Schedule.objects.select_for_update().filter(pk=schedule.pk).first():
        return locked
    raise Conflict(_("This schedule has been deleted."))


def _check(schedule: Schedule, input: dict[str, Any]) -> None:
    workflow = runs.find_workflow(schedule.workflow)
    access.require_may_start(schedule.owner, workflow)
    runs.checked_input(workflow, input)
    # Kept as given: each start validates it afresh, and a validator may change what it reads.
    schedule.input_json = codec.dumps(input)
    schedule.cron = times.checked(schedule.cron)
    try:
        ZoneInfo(schedule.time_zone)
    except (LookupError, ValueError, OSError):
        raise Invalid(_("“%(zone)s” is not a time zone.") % {"zone": storable(schedule.time_zone)}) from None


def _aim(schedule: Schedule) -> None:
    schedule.next_at = times.after(clock.now(), schedule.cron, schedule.zone)[0]
