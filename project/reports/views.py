from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from project.reports import roster
from project.reports.forms import ReportForm
from workflows.engine import access
from workflows.support.people import Role, require_role
from workflows.support.refusals import NotAllowed
from workflows.triggers.schedules import times, timetable
from workflows.triggers.schedules.forms import ScheduleForm
from workflows.triggers.schedules.models import Schedule
from workflows.triggers.schedules.views import about, visible
from workflows.web.forms import posted
from workflows.web.request import Request, paged


@require_safe
def reports(request: Request) -> HttpResponse:
    listed = roster.reports() if request.user.reads_everything else roster.reports().filter(owner=request.user)
    return render(request, "reports/list.html", {"page": paged(request, listed)})


def new(request: Request, public_id: str) -> HttpResponse:
    run = access.get_run(request.user, public_id)
    if run.workflow != "ask" or not access.sees_values(request.user, run):
        raise Http404
    when = {"time_zone": request.user.time_zone, **times.to_choices("0 9 * * 1")}
    return _form(request, None, roster.from_answer(run, request.user), when)


def edit(request: Request, public_id: str) -> HttpResponse:
    report = _visible(request, public_id)
    if report.owner != request.user:
        raise NotAllowed(_("Only its owner can change a schedule."))
    return _form(request, report, report.input, vars(report) | times.to_choices(report.cron))


@require_safe
def detail(request: Request, public_id: str) -> HttpResponse:
    return render(request, "reports/report.html", about(request, _visible(request, public_id)))


@require_POST
def delete(request: Request, public_id: str) -> HttpResponse:
    timetable.delete(_visible(request, public_id), request.user)
    messages.success(request, _("The report was deleted. Its runs are kept."))
    return redirect("reports")


def _form(request: Request, report: Schedule | None, stored: dict[str, Any], times: dict[str, Any]) -> HttpResponse:
    require_role(request.user, Role.MEMBER)
    form, when = ReportForm(posted(request), stored), ScheduleForm(posted(request), initial=times)
    if form.is_valid() and when.is_valid():
        with form.showing_refusals():
            saved = roster.save(request.user, report, form.terms, when.terms["cron"], when.terms["time_zone"])
            messages.success(request, _("The report was saved."))
            return redirect(saved)
    context = {"report": report, "form": form, "when": when}
    return render(request, "reports/form.html", context, status=max(form.status, when.status))


def _visible(request: Request, public_id: str) -> Schedule:
    return visible(request, public_id, roster.reports())
