"""The policy: its overview, its switches, and the form for one kind in one workflow."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.kinds import registry
from approvals.kinds.tool_call import ToolCall
from approvals.learning import records
from approvals.models import Action, Policy, Switches, ToolServer
from approvals.models.policies import kinds_for_admins
from approvals.policy import policies, switches
from approvals.review.access import for_admins_and_auditors
from approvals.web.inbox import workflow_choices
from approvals.web.policy_forms import MailRateForm, OwnDomainsForm, PolicyForm, SendersForm
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Conflict, Invalid
from workflows.web.edit_form import EditForm
from workflows.web.replies import go_to
from workflows.web.request import Request

# The switches that are typed in, each with its form and what stores it.
TYPED: dict[str, tuple[type[EditForm], Callable[[User, Any, str], None]]] = {
    "own_domains": (OwnDomainsForm, switches.set_own_domains),
    "senders": (SendersForm, switches.set_senders),
    "mail_rate": (MailRateForm, switches.set_mail_rate),
}


@require_safe
@for_admins_and_auditors
def overview(request: Request) -> HttpResponse:
    stored = Policy.objects.select_related("group", "fallback_group").prefetch_related("rules__group")
    by_kind: dict[str, dict[str, Policy]] = {name: {"": Policy(kind=name)} for name in sorted(registry.everything())}
    if registry.find(ToolCall.kind_name) is ToolCall and not ToolServer.objects.exists():
        del by_kind[ToolCall.kind_name]
    for name in kinds_for_admins() - set(
        Action.objects.filter(kind__in=kinds_for_admins()).values_list("kind", flat=True)
    ):
        del by_kind[name]
    for policy in stored.order_by("workflow"):
        by_kind.setdefault(policy.kind, {})[policy.workflow] = policy
    kinds = [
        {
            "name": name,
            "label": found[""].kind_label if "" in found else name,
            "installed": bool(registry.find(name)),
            "policies": list(found.values()),
            "other_workflows": [choice for choice in _proposers_of(name) if choice[0] not in found],
        }
        for name, found in by_kind.items()
    ]
    context = {"kinds": kinds, "switches": Switches.read(), "usual_sender": settings.EMAIL_FROM}
    context["earned"] = records.earned()
    context |= {"typed": {name: _typed_form(name) for name in TYPED}}
    return render(request, "approvals/policy/overview.html", context)


def _proposers_of(kind: str) -> list[tuple[str, Any]]:
    """A workflow that is kept out of menus is offered for the kinds that it has been seen to propose."""
    unlisted = Action.objects.filter(kind=kind).exclude(workflow__in=dict(workflow_choices()))
    return workflow_choices(*unlisted.order_by().values_list("workflow", flat=True).distinct())


@require_POST
@for_admins_and_auditors
def switch(request: Request) -> HttpResponse:
    posted, reason = request.POST, request.POST.get("reason", "")[:1000]
    if "paused" in posted:
        switches.set_paused(request.user, posted["paused"] == "on", reason)
    elif "just_me" in posted:
        switches.set_just_me(request.user, posted["just_me"] == "on", reason)
    elif name := next((name for name in TYPED if name in posted), ""):
        form = _typed_form(name, posted)
        if not form.is_valid() and form.is_stale:
            raise Conflict(_("Someone changed this while you were editing it. Reload the page to see their change."))
        if form.errors:
            raise Invalid(str(form.errors[name][0]))
        TYPED[name][1](request.user, form.cleaned_data[name], reason)
        messages.success(request, _("Saved your domains.") if name == "own_domains" else _("Your settings are saved."))
    else:
        raise Invalid(_("Choose a switch."))
    return go_to(request, "policy")


@require_http_methods(["GET", "HEAD", "POST"])
@for_admins_and_auditors
def edit(request: Request) -> HttpResponse:
    policy = policy_named_by(request)
    if "remove" in request.POST:
        policies.remove_policy(request.user, policy, request.POST.get("reason", "")[:1000])
        messages.success(request, _("Removed the policy."))
        return redirect("policy")
    initial: dict[str, Any] = {name: getattr(policy, name) for name in policies.POLICY_FIELDS}
    form = PolicyForm(request.POST or None, initial=initial, also={_("Policy"): bool(policy.pk and policy.workflow)})
    if form.is_valid():
        with form.showing_refusals():
            policies.set_policy(request.user, policy.kind, policy.workflow, **form.cleaned_data)
            messages.success(request, _("Saved the policy. It also applies to actions that are already waiting."))
            return redirect("policy")
    return render(request, "approvals/policy/edit.html", {"policy": policy, "form": form}, status=form.status)


def _typed_form(name: str, data: QueryDict | None = None) -> EditForm:
    return TYPED[name][0](data, initial={name: getattr(Switches.read(), name)}, auto_id=False)


def policy_named_by(request: Request) -> Policy:
    kind, workflow = (storable(request.GET.get(name, "")) for name in ("kind", "workflow"))
    policy = policies.find(kind, workflow)
    if not policy.pk and not (registry.find(kind) and workflow in ["", *dict(workflow_choices(workflow))]):
        raise Http404
    return policy
