from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from project.flows.mailing import fields
from project.flows.mailing.flow import write_to_each_row
from project.mailings import previews
from project.mailings.forms import MailingForm, RowsForm
from workflows.definitions import registry
from workflows.engine import runs
from workflows.engine.masks import Mask
from workflows.models import Run
from workflows.support.people import Role, require_role
from workflows.support.refusals import Invalid
from workflows.web.forms import posted
from workflows.web.request import Request


def new(request: Request) -> HttpResponse:
    source, form = _forms(request)
    if form.is_valid() and source.is_valid():
        with form.showing_refusals():
            terms = form.terms
            if not previews.reach(request.user, source.found, terms.address_column)["reachable"]:
                raise Invalid(_("No row has an address that can be written to."))
            name = " ".join(fields.FIELD.sub("…", terms.subject).split())
            return redirect(runs.start(write_to_each_row, request.user, terms.model_dump(), reference=name))
    context = {"source": source, "form": form}
    return render(request, "mailings/form.html", context, status=max(form.status, source.status))


@require_POST
def preview(request: Request) -> HttpResponse:
    source, form = _forms(request)
    context: dict[str, Any] = {"problems": [error for errors in source.errors.values() for error in errors]}
    # What has not been typed yet is no mistake.
    context["problems"] += [field.errors[0] for field in form if field.errors and field.value()]
    if source.is_valid() and (column := form.cleaned_data.get("address_column")):
        context |= previews.reach(request.user, source.found, column) | {"warnings": source.warnings}
        if form.is_valid() and form.terms.instructions:
            run = previews.by_claude(request.user, source.found, form.terms, afresh="draft" in request.POST)
            context |= {"may_draft": True, **_drafts(run)}
        elif form.is_valid():
            context["letters"] = previews.filled(request.user, source.found, form.terms, context["reachable"])
    return render(request, "mailings/preview.html", context)


@require_safe
def drafts(request: Request, public_id: str) -> HttpResponse:
    run = get_object_or_404(request.user.runs, workflow=write_to_each_row.name, public_id=public_id)
    return render(request, "mailings/preview.html#letters", _drafts(run))


def _drafts(run: Run | None) -> dict[str, Any]:
    is_ready = run and run.status == Run.Status.COMPLETED and run.input.get("preview")
    return {"run": run, "letters": Mask(run).plain(run.result_json) if run and is_ready else []}


def _forms(request: Request) -> tuple[RowsForm, MailingForm]:
    require_role(request.user, Role.MEMBER)
    registry.require_shipped(write_to_each_row)
    source = RowsForm(request.user, request.GET)
    return source, MailingForm(source, posted(request))
