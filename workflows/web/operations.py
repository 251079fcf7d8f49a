"""The buttons on a run's page."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from workflows.engine import access, questions, reruns, runs
from workflows.models import Wait
from workflows.support.refusals import Invalid
from workflows.web.request import Request


@require_POST
def cancel(request: Request, public_id: str) -> HttpResponse:
    return redirect(runs.cancel(access.get_run(request.user, public_id), request.user))


@require_POST
def retry(request: Request, public_id: str) -> HttpResponse:
    return redirect(runs.retry(access.get_run(request.user, public_id), request.user))


@require_POST
def rerun(request: Request, public_id: str) -> HttpResponse:
    original, step = access.get_run(request.user, public_id), request.POST.get("step", "")
    return redirect(reruns.rerun(original, request.user, step))


@require_POST
def answer(request: Request, public_id: str) -> HttpResponse:
    wait = get_object_or_404(Wait, kind="question", public_id=public_id)
    text = request.POST.get("choice") or request.POST.get("answer", "")
    try:
        questions.answer(wait, request.user, text)
    except Invalid as refusal:
        if not request.htmx:
            raise
        return render(request, "workflows/question.html#problem", {"problem": refusal})
    return HttpResponseClientRefresh() if request.htmx else redirect(wait.run)
