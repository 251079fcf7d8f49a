"""A step's guidance: its versions, writing it by hand, and starting a rehearsal or a suggestion."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from approvals.learning import flows, guidance, rehearsals
from approvals.models import Action
from approvals.review import intake
from project.web.insight.corrections import names_of
from workflows.claude import has_claude
from workflows.definitions import outline, registry
from workflows.engine import runs
from workflows.models import Run
from workflows.support.people import Role, require_role
from workflows.support.redaction import storable
from workflows.support.refusals import Invalid
from workflows.web.forms import Form, Lines, posted
from workflows.web.request import Request


class GuidanceForm(Form):
    text = Lines(
        label=gettext_lazy("Guidance"),
        help_text=gettext_lazy("It takes the place of what is in use. Name no customer, address or figure of theirs."),
        max_length=guidance.LONGEST,
        required=False,
        widget=forms.Textarea({"rows": 7}),
    )
    last = forms.IntegerField(
        label=gettext_lazy("Most cases"), min_value=1, max_value=rehearsals.MOST_CASES, required=False
    )
    budget = forms.FloatField(
        label=gettext_lazy("Budget in US dollars"), min_value=0.01, max_value=100_000, required=False
    )
    model = forms.CharField(label=gettext_lazy("Another model"), max_length=100, required=False)


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: Request) -> HttpResponse:
    user, workflow = request.user, storable(request.GET.get("workflow", ""))
    if request.method == "POST" or not user.is_auditor:
        require_role(user, Role.REVIEWER)
    named = storable(request.GET.get("step", "")) or next(
        iter([*guidance.callers(workflow), *guidance.steps_of(workflow)]), ""
    )
    step = guidance.find_step(workflow, named).name
    history = list(guidance.versions(workflow, step))
    initial = {"text": _proposed(request) or guidance.in_use(workflow, step)}
    form = GuidanceForm(
        posted(request), initial=initial | {"last": rehearsals.USUAL_CASES, "budget": rehearsals.USUAL_BUDGET}
    )
    if form.is_valid():
        with form.showing_refusals():
            return _do(request, workflow, step, form.cleaned_data)
    context = {
        **names_of(workflow, step),
        "form": form,
        "why_idle": guidance.why_idle(workflow, step),
        "steps": guidance.steps_of(workflow).values(),
        "history": history,
        "earlier": guidance.earlier(history[0]) if history else None,
        "will_run": outline.steps_from(runs.find_workflow(workflow), step),
        "has_claude": has_claude(),
        "rehearsals": _lately(workflow, step) if user.reads_everything else [],
    }
    return render(request, "insight/guidance.html", context, status=form.status)


def _do(request: Request, workflow: str, step: str, typed: dict[str, Any]) -> HttpResponse:
    user, choice, text = request.user, request.POST.get("do"), typed.pop("text")
    if choice == "back":
        seen = request.POST.get("seen", "")
        guidance.go_back(user, workflow, step, int(seen) if seen.isdecimal() and len(seen) < 9 else 0)
        messages.success(request, _("The earlier guidance is in use again."))
        return redirect(request.get_full_path())
    if choice == "propose":
        if text == guidance.in_use(workflow, step):
            raise Invalid(_("Nothing was changed."))
        return redirect(
            intake.propose(user, guidance.Guidance.kind_name, {"workflow": workflow, "step": step, "text": text})
        )
    flow = flows.suggest_guidance if choice == "suggest" else flows.rehearsal
    registry.require_shipped(flow)
    plan = {"workflow": workflow, "step": step, **{name: value for name, value in typed.items() if value}}
    run = runs.start(
        flow,
        user,
        plan | ({"model": ""} if choice == "suggest" else {"guidance": text}),
        reference=_reference(workflow, step),
    )
    return redirect("rehearsal", run.public_id)


def _proposed(request: Request) -> str:
    found = Action.objects.visible_to(request.user).filter(public_id=storable(request.GET.get("action", "")))
    return next((str(action.current.payload.get("text", "")) for action in found if action.is_open), "")


def _reference(workflow: str, step: str) -> str:
    return f"{workflow} · {step}"[:200]


def _lately(workflow: str, step: str) -> list[Run]:
    names = [flow.name for flow in (flows.rehearsal, flows.suggest_guidance) if registry.is_shipped(flow.name)]
    found = Run.objects.filter(workflow__in=names, reference=_reference(workflow, step), pruned_at=None)
    return list(found.order_by("-pk")[:5])
