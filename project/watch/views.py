from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from project.watch import health, previews, roster
from project.watch.forms import CheckForm, WatchForm
from workflows.sources import catalog
from workflows.support.people import Role, require_role
from workflows.support.refusals import NotAllowed
from workflows.triggers.schedules import times
from workflows.triggers.schedules.forms import ScheduleForm
from workflows.triggers.schedules.models import Schedule
from workflows.triggers.schedules.views import about, listing, visible
from workflows.web.forms import posted
from workflows.web.request import Request


def watches(request: Request) -> HttpResponse:
    context = listing(request, health.watches())
    context |= {
        "standings": health.standings(list(context["page"])),
        "pins": request.user.pins.all(),
        "has_tables": catalog.tables_for(request.user).exists(),
    }
    return render(request, "watch/list.html", context)


def new(request: Request) -> HttpResponse:
    user = request.user
    given = {name: request.GET.get(name, "") for name in ("sql", "title")}
    initial = given | {"title": given["title"][:200], "to": user.email, "assignee": user.username}
    return _form(request, None, initial, {"time_zone": user.time_zone, **times.to_choices("0 9 * * 1-5")})


def edit(request: Request, public_id: str) -> HttpResponse:
    watch = _visible(request, public_id)
    if watch.owner != request.user:
        raise NotAllowed(_("Only its owner can change a watch."))
    return _form(request, watch, watch.input, vars(watch) | times.to_choices(watch.cron))


def detail(request: Request, public_id: str) -> HttpResponse:
    [stands] = health.standings([watch := _visible(request, public_id)])
    context = {**about(request, watch), "stands": stands, "proposals": health.proposals(stands)}
    return render(request, "watch/watch.html", context)


def figures(request: Request, public_id: str) -> HttpResponse:
    [stands] = health.standings([_visible(request, public_id)])
    return render(request, "watch/preview.html", previews.preview(request.user, stands.terms))


@require_POST
def preview(request: Request) -> HttpResponse:
    form = CheckForm({**request.POST.dict(), "title": request.POST.get("title", "").strip() or _("The figure")})
    context: dict[str, Any] = {}
    if form.is_valid():
        context = previews.preview(request.user, form.terms)
    elif request.POST.get("sql", "").strip():
        context = {"problems": [*form.problems, *form.non_field_errors()]}
    return render(request, "watch/preview.html", context)


@require_POST
def delete(request: Request, public_id: str) -> HttpResponse:
    roster.delete_watch(request.user, _visible(request, public_id))
    messages.success(request, _("The watch was deleted. What it has proposed stays in the inbox."))
    return redirect("watches")


def _form(request: Request, watch: Schedule | None, initial: dict[str, Any], times: dict[str, Any]) -> HttpResponse:
    require_role(request.user, Role.MEMBER)
    data = posted(request)
    form, when = WatchForm(data, initial=initial), ScheduleForm(data, initial=times)
    if form.is_valid() and when.is_valid():
        with form.showing_refusals():
            saved = roster.save_watch(request.user, watch, form.terms, when.terms["cron"], when.terms["time_zone"])
            messages.success(request, _("The watch was saved."))
            return redirect(saved)
    context = {"watch": watch, "form": form, "when": when, "tables": catalog.tables_for(request.user)[:20]}
    return render(request, "watch/form.html", context, status=max(form.status, when.status))


def _visible(request: Request, public_id: str) -> Schedule:
    return visible(request, public_id, health.watches())
