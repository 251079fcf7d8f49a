"""The list of workflows, and each one's page: its graph, its start form and how it has done lately."""

from statistics import median
from typing import Any

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from workflows.definitions import registry, user_code
from workflows.definitions.workflow import Workflow
from workflows.engine import access, runs
from workflows.models import Run
from workflows.web import graph
from workflows.web.forms import posted
from workflows.web.request import Request
from workflows.web.start_form import InputForm

RECENT_RUNS = 100


class StartForm(forms.Form):
    reference = forms.CharField(
        label=_("Reference"),
        required=False,
        max_length=runs.MAX_LABEL,
        help_text=_("Optional. Something of your own to find this run by, such as an order number."),
    )


def workflow_list(request: Request) -> HttpResponse:
    cards = [{"workflow": workflow, "record": _record(request, workflow)} for workflow in registry.offered()]
    return render(request, "workflows/workflow_list.html", {"cards": cards, "code": _code_state()})


def workflow_page(request: Request, name: str) -> HttpResponse:
    workflow = registry.find(name)
    if workflow is None or not workflow.listed:
        raise Http404
    data = posted(request)
    inputs, form = InputForm(workflow.input, data), StartForm(data)
    if inputs.is_valid() and form.is_valid():
        with inputs.showing_refusals():
            return redirect(runs.start(workflow, request.user, inputs.input, reference=form.cleaned_data["reference"]))
    context = {
        "workflow": workflow,
        "inputs": inputs,
        "form": form,
        "may_start": access.may_start(request.user, workflow),
        "graph": graph.of_workflow(workflow),
        "record": _record(request, workflow),
        "code": _code_state(),
    }
    return render(request, "workflows/workflow.html", context)


def _code_state() -> dict[str, Any]:
    return {"problem": user_code.problem(), "newer": user_code.newer_files(), "is_reloading": user_code.is_reloading()}


def _record(request: Request, workflow: Workflow) -> dict[str, Any] | None:
    """From the latest runs that this person may see. A cancelled run is neither a success nor a failure."""
    found = access.visible_runs(request.user).filter(workflow=workflow.name).order_by("-id")
    latest = found.only("status", "created_at", "finished_at", "cost_micros")[:RECENT_RUNS]
    ended = [run for run in latest if run.status in (Run.Status.COMPLETED, Run.Status.FAILED)]
    if not ended:
        return None
    return {
        "runs": len(ended),
        "success": round(100 * sum(run.status == Run.Status.COMPLETED for run in ended) / len(ended)),
        "took": median(run.took.total_seconds() for run in ended),
        "cost": sum(run.cost for run in ended) / len(ended),
    }
