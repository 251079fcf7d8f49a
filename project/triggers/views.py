"""Triggers' own pages. They are listed beside the schedules."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.review.access import for_admins_and_auditors
from project.flows.reply.flow import reply
from project.triggers import roster
from project.triggers.forms import FIRST_CAP, TriggerForm
from workflows.claude import has_claude
from workflows.support import vault
from workflows.support.people import Role, require_role
from workflows.support.refusals import Invalid
from workflows.triggers import arrivals
from workflows.triggers.models import Arrival, Trigger
from workflows.web.request import Request, paged


@require_safe
@never_cache
def detail(request: Request, public_id: str) -> HttpResponse:
    trigger = get_object_or_404(Trigger.visible_to(request.user), public_id=public_id)
    listed = trigger.arrivals.select_related("run").defer("input_json", "run__input_json", "run__result_json")
    if only_skipped := request.GET.get("show") == "skipped":
        listed = listed.exclude(outcome__in=[Arrival.Outcome.STARTED, Arrival.Outcome.QUEUED])
    context = {
        "trigger": trigger,
        "page": paged(request, listed.order_by("-pk")),
        "only_skipped": only_skipped,
        "is_capped": trigger.is_mailbox and not arrivals.room(trigger),
        "unstarted": trigger.arrivals.filter(outcome=Arrival.Outcome.FAILED).count(),
        "url": settings.COUNTERSIGN_URL + trigger.path,
        "secret": vault.decrypt(trigger.secret) if request.user.is_admin and not trigger.is_mailbox else "",
    }
    return render(request, "triggers/trigger.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@for_admins_and_auditors
def edit(request: Request, public_id: str = "", kind: str = "") -> HttpResponse:
    require_role(request.user, Role.ADMIN)
    first = {"workflow": reply.name, "hourly_cap": FIRST_CAP} if kind == Trigger.Kind.MAILBOX else {}
    trigger = (
        Trigger(kind=kind, owner=request.user, **first) if kind else get_object_or_404(Trigger, public_id=public_id)
    )
    form, title = TriggerForm(request.POST or None, trigger, request.user), trigger.name
    if form.is_valid():
        with form.showing_refusals():
            if trigger.pk:
                roster.change(request.user, trigger, form.sign_in, **form.terms)
            else:
                trigger = roster.add(request.user, form.account, **form.terms)
            messages.success(request, _("The trigger was saved."))
            return redirect(trigger)
    context = {"trigger": trigger, "title": title, "form": form, "has_claude": has_claude()}
    return render(request, "triggers/form.html", context, status=form.status)


@require_POST
@for_admins_and_auditors
def operate(request: Request, public_id: str) -> HttpResponse:
    trigger, admin = get_object_or_404(Trigger, public_id=public_id), request.user
    match request.POST.get("do"):
        case "pause" | "resume" as choice:
            roster.set_paused(admin, trigger, choice == "pause")
        case "check":
            roster.check_now(admin, trigger)
        case "queue":
            roster.queue_again(admin, trigger)
        case "renew":
            roster.renew_secret(admin, trigger)
            messages.success(request, _("The old secret no longer works. Give the sender the new one."))
        case "remove":
            roster.remove(admin, trigger)
            messages.success(request, _("The trigger was deleted. Its runs are kept."))
            return redirect("schedules")
        case _:
            raise Invalid(_("Choose what to do."))
    return redirect(trigger)
