from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from workflows.definitions import registry
from workflows.definitions.workflow import Workflow
from workflows.engine import access, runs
from workflows.runtime import presence
from workflows.support import clock
from workflows.support.people import User
from workflows.support.refusals import Conflict
from workflows.triggers.models import Trigger
from workflows.triggers.schedules import ticks, times, timetable
from workflows.triggers.schedules.forms import ScheduleForm
from workflows.triggers.schedules.models import Schedule
from workflows.web.forms import posted
from workflows.web.request import Request, paged
from workflows.web.start_form import InputForm


def schedules(request: Request) -> HttpResponse:
    triggers = Trigger.visible_to(request.user).order_by("name")
    return render(request, "schedules/list.html", {**listing(request, ticks.with_latest()), "triggers": triggers})


def listing(request: Request, among: QuerySet[Schedule]) -> dict[str, Any]:
    """This, `about` and `visible` also serve the pages of a feature that owns schedules."""
    everyones = request.user.reads_everything and (request.user.is_auditor or request.GET.get("show") == "all")
    page = paged(request, among if everyones else among.filter(owner=request.user))
    return {"page": page, "everyones": everyones, "no_scheduler": presence.SCHEDULER not in presence.alive()}


def about(request: Request, schedule: Schedule) -> dict[str, Any]:
    return {
        "schedule": schedule,
        "ticks": ticks.newest_first().filter(schedule=schedule)[: ticks.TICKS_KEPT],
        "is_mine": schedule.owner == request.user and not request.user.is_auditor,
    }


def visible(request: Request, public_id: str, among: QuerySet[Schedule] | None = None) -> Schedule:
    whose = {} if request.user.reads_everything else {"owner": request.user}
    return get_object_or_404(Schedule if among is None else among, public_id=public_id, **whose)


def new(request: Request) -> HttpResponse:
    workflow = runs.find_workflow(request.GET.get("workflow", "daily_brief"), listed_only=True)
    access.require_may_start(request.user, workflow)

    def create(**terms: Any) -> None:
        timetable.create(request.user, workflow.name, **terms)

    offered = {each.name: each for each in [*registry.offered(), workflow]}
    choices = [choice for choice in offered.values() if access.may_start(request.user, choice)]
    return _form(request, workflow, create, {"time_zone": request.user.time_zone}, None, {"choices": choices})


def detail(request: Request, public_id: str) -> HttpResponse:
    schedule = visible(request, public_id)
    if schedule.managed_at:
        return redirect(schedule)
    workflow, context = registry.find(schedule.workflow), about(request, schedule)
    if not (context["is_mine"] and workflow):
        return render(request, "schedules/form.html", context, status=403 if request.method == "POST" else 200)

    def update(**terms: Any) -> None:
        timetable.update(schedule, request.user, **terms)

    # With a value for every field, so that a change made meanwhile to one that this schedule did not use is noticed.
    initial = ScheduleForm.DEFAULTS | vars(schedule) | times.to_choices(schedule.cron)
    return _form(request, workflow, update, initial, schedule.input, context)


def preview(request: Request) -> HttpResponse:
    form = ScheduleForm(request.GET)
    return render(request, "schedules/form.html#preview", _preview(form))


@require_POST
def switch(request: Request, public_id: str, change: Callable[[Schedule, User], None]) -> HttpResponse:
    change(schedule := visible(request, public_id), request.user)
    return redirect(schedule if "stay" in request.POST else "schedules")


@require_POST
def run_now(request: Request, public_id: str) -> HttpResponse:
    return redirect(timetable.run_now(visible(request, public_id), request.user))


@require_POST
def delete(request: Request, public_id: str) -> HttpResponse:
    schedule = visible(request, public_id)
    if schedule.managed_at:
        raise Conflict(_("This schedule belongs to something else. Open it there to delete it."))
    timetable.delete(schedule, request.user)
    messages.success(request, _("The schedule was deleted. Its runs are kept."))
    return redirect("schedules")


def _form(
    request: Request,
    workflow: Workflow,
    save: Callable[..., None],
    initial: dict[str, Any],
    initial_input: dict[str, Any] | None,
    context: dict[str, Any],
) -> HttpResponse:
    data = posted(request)
    also = {} if initial_input is None else {_("Input"): initial_input}
    form, inputs = ScheduleForm(data, initial=initial, also=also), InputForm(workflow.input, data, initial_input)
    inputs.leave_out_internal(takes_any=not registry.is_shipped(workflow.name))
    if not settings.EMAIL_URL:
        form.fields["email_result"].help_text = _("No mail server is set up, so it is saved to your outbox instead.")
    elif not request.user.email:
        form.fields["email_result"].help_text = _("You have no email address. Add one in Settings.")
    if form.is_valid() and inputs.is_valid():
        with form.showing_refusals():
            save(input=inputs.input, **form.terms)
            messages.success(request, _("The schedule was saved."))
            return redirect("schedules")
    context = {**context, "workflow": workflow, "form": form, "inputs": inputs}
    return render(request, "schedules/form.html", context, status=422 if inputs.errors else form.status)


def _preview(form: ScheduleForm) -> dict[str, Any]:
    if not form.is_valid():
        return {"problems": form.problems}
    cron, zone = form.terms["cron"], ZoneInfo(form.terms["time_zone"])
    return {"in_words": times.describe(cron), "zone": zone, "upcoming": times.after(clock.now(), cron, zone, 5)}
