"""The inbox: what waits for me, what I asked for, and what has been decided."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import F, IntegerField, Q
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_POST, require_safe
from django.views.decorators.vary import vary_on_headers

from approvals import signing
from approvals.kinds import registry
from approvals.models import OUTSIDE, Action, Switches
from approvals.models.actions import ActionQuerySet
from approvals.review import batches, stranded
from approvals.statuses import Risk, Status
from approvals.web.pages import SIZE, Page
from approvals.web.ticks import report_left, ticked
from approvals.web.words import PRESET_REASONS
from workflows.definitions import registry as workflows
from workflows.support.people import Role, require_role
from workflows.support.refusals import Invalid
from workflows.support.text_search import containing
from workflows.web.replies import go_to
from workflows.web.request import Request

TABS = {"waiting": gettext_lazy("Waiting for me"), "mine": gettext_lazy("Asked by me"), "all": gettext_lazy("History")}


def kind_choices() -> list[tuple[str, Any]]:
    return [(name, kind.kind_label) for name, kind in sorted(registry.everything().items())]


def workflow_choices(*also: str) -> list[tuple[str, Any]]:
    return [*workflows.choices(*also), (OUTSIDE, _("Outside agents"))]


class Filters(forms.Form):
    q = forms.CharField(label=gettext_lazy("Search"), required=False, max_length=200)
    kind = forms.ChoiceField(label=gettext_lazy("Kind"), required=False)
    workflow = forms.ChoiceField(label=gettext_lazy("Workflow"), required=False)
    risk = forms.ChoiceField(label=gettext_lazy("Risk"), required=False)
    status = forms.ChoiceField(label=gettext_lazy("Status"), required=False)
    batch = forms.SlugField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, tab: str) -> None:
        super().__init__(data)
        statuses = [choice for choice in Status.choices if choice[0] not in (Status.DRAFT, Status.VALIDATED)]
        proposers = workflow_choices(data.get("workflow", ""))
        choices = {"kind": kind_choices(), "workflow": proposers, "risk": Risk.choices, "status": statuses}
        for name, offered in choices.items():
            self.fields[name].choices = [("", _("Any")), *offered]  # type: ignore[attr-defined]
        if tab == "waiting":
            del self.fields["status"]

    def narrow(self, actions: ActionQuerySet) -> ActionQuerySet:
        if not self.is_valid():
            return actions.none()
        wanted = {name: value for name, value in self.cleaned_data.items() if value}
        if text := wanted.pop("q", ""):
            named = containing(text, "title", "label", "reference", "recipients", "requester__username")
            actions = actions.filter(named | Q(public_id=text))
        if batch := wanted.pop("batch", ""):
            actions = actions.filter(batch__public_id=batch)
        return actions.filter(**wanted)


@require_safe
@vary_on_headers("HX-Request")
def inbox(request: Request) -> HttpResponse:
    user = request.user
    tab = request.GET.get("tab", "")
    tab = tab if tab in TABS else "all" if user.is_auditor else "waiting"
    actions = Action.objects.waiting_for(user)
    if tab != "waiting":
        actions = Action.objects.filter(requester=user) if tab == "mine" else Action.objects.visible_to(user)
        actions = actions.prefetch_related("requester").order_by("-pk")
    filters = Filters(request.GET, tab)
    actions = filters.narrow(actions)
    # Someone who searches, or asks for one batch's, is looking for the actions themselves.
    if is_grouped := not (request.GET.get("q") or request.GET.get("batch")):
        page = Page(actions.one_per_batch(), request.GET.get("page"))
        actions.counted(page.rows)
    else:
        page = Page(actions, request.GET.get("page"))

    cursor = signing.digest(
        repr([page.total, [(action.pk, action.revision, vars(action).get("tally")) for action in page.rows]])
    )[:12]
    if request.htmx and request.GET.get("seen") == cursor:
        return HttpResponse(status=204)
    context = {
        "tab": tab,
        "tabs": TABS,
        "is_grouped": is_grouped,
        "filters": filters,
        "page": page,
        "cursor": cursor,
        "switches": (switches := Switches.read()),
    }
    if request.htmx:
        return render(request, "approvals/inbox.html#rows", context)
    context["stranded"] = stranded.listed(switches)[:10] if user.is_admin else []
    return render(request, "approvals/inbox.html", {**context, "presets": PRESET_REASONS})


@require_safe
def badge(request: Request) -> HttpResponse:
    rows = (
        Action.objects.waiting_for(request.user)
        .order_by()
        .values(row=Coalesce(-F("batch"), "pk", output_field=IntegerField()))
    )
    count = rows.distinct()[:100].count()
    return HttpResponse(format_html('<span class="count">{}</span>', count if count < 100 else "99+") if count else "")


@require_POST
def reject_many(request: Request) -> HttpResponse:
    """Each is decided apart, on the version that its row showed."""
    require_role(request.user, Role.MEMBER)
    seen, reason = ticked(request)[:SIZE], request.POST.get("reason", "")
    if not seen:
        raise Invalid(_("Tick the actions that you want to reject."))
    visible = (
        Action.objects.visible_to(request.user).filter(public_id__in=dict(seen)).values_list("public_id", flat=True)
    )
    decided = batches.reject(request.user, [each for each in seen if each[0] in visible], reason)
    if problem := next((each.refusal for each in decided if isinstance(each.refusal, Invalid)), None):
        raise problem
    report_left(request, decided)
    rejected = sum(each.code == 200 for each in decided)
    if rejected:
        messages.success(
            request, ngettext("Rejected %(n)d action.", "Rejected %(n)d actions.", rejected) % {"n": rejected}
        )
    filters = request.GET.urlencode()
    return go_to(request, f"{reverse('inbox')}?{filters}" if filters else "inbox")
