from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import Truncator

from project.web.followups import linked_runs
from project.web.followups.forms import EmailForm, Followup, TaskForm
from workflows.models import Run
from workflows.support.people import Role, require_role
from workflows.web.request import Request


def email(request: Request, public_id: str) -> HttpResponse:
    run = _own(request, public_id)
    text = linked_runs.text_of(run)
    initial = {"to": request.user.email, "subject": Truncator(text.partition("\n")[0]).chars(120), "body": text}
    return _propose(request, run, "email", EmailForm(request.POST or None, initial=initial))


def task(request: Request, public_id: str) -> HttpResponse:
    run = _own(request, public_id)
    initial = {"assignee": request.user.username, "notes": linked_runs.text_of(run)}
    return _propose(request, run, "task", TaskForm(request.POST or None, initial=initial))


def _own(request: Request, public_id: str) -> Run:
    require_role(request.user, Role.MEMBER)
    return get_object_or_404(Run, requester=request.user, public_id=public_id)


def _propose(request: Request, run: Run, kind: str, form: Followup) -> HttpResponse:
    if form.is_valid():
        with form.showing_refusals():
            return redirect(linked_runs.propose(run, kind, form.payload, request.user))
    context = {"form": form, "run": run, "kind": kind}
    return render(request, "followups/form.html", context, status=form.status)
