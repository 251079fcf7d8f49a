from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from project.flows.daily_brief import pins
from project.flows.watch.verdicts import shares_in
from project.watch import previews, roster
from project.watch.forms import QueryForm
from workflows.sources import catalog
from workflows.sources.lookups.descriptions import describe
from workflows.support.people import Role, require_role
from workflows.support.refusals import Invalid
from workflows.web.forms import posted
from workflows.web.request import Request


def form(request: Request, public_id: str = "") -> HttpResponse:
    require_role(request.user, Role.MEMBER)
    pin = get_object_or_404(request.user.pins, public_id=public_id) if public_id else None
    initial = vars(pin) if pin else {"sql": request.GET.get("sql", ""), "title": request.GET.get("title", "")[:200]}
    typed = QueryForm(posted(request), initial=initial)
    if typed.is_valid():
        with typed.showing_refusals():
            roster.save_pin(request.user, pin, **typed.cleaned_data)
            messages.success(request, _("Its figures will be in your next daily brief."))
            return redirect("watches")
    context = {"form": typed, "pin": pin, "tables": catalog.tables_for(request.user)[:20]}
    return render(request, "watch/pin.html", context, status=typed.status)


@require_POST
def preview(request: Request) -> HttpResponse:
    context = {}
    if sql := request.POST.get("sql", "").strip():
        try:
            result, warnings = previews.ask(request.user, sql)
            shares = shares_in(sql, result, describe(request.user, for_claude=False))
            context["text"] = pins.written(request.POST.get("title", ""), result, warnings, shares)
        except Invalid as error:
            context["problem"] = str(error)
    return render(request, "watch/pin.html#preview", context)


@require_POST
def delete(request: Request, public_id: str) -> HttpResponse:
    roster.unpin(request.user, get_object_or_404(request.user.pins, public_id=public_id))
    messages.success(request, _("The query is no longer in your daily brief."))
    return redirect("watches")
