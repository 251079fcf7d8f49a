"""A run's page. While the run lasts it polls with a cursor, and the same template draws each refresh."""

import threading
from contextlib import nullcontext
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django_htmx.http import HTMX_STOP_POLLING

from workflows.engine import access, progress, reruns, runs, wait_kinds, watching
from workflows.engine.masks import Mask
from workflows.models import Run, Wait
from workflows.runtime import presence
from workflows.support import prepared
from workflows.support.ids import new_public_id
from workflows.web import news, run_steps
from workflows.web.downloads import download
from workflows.web.request import Request

WAITS_SHOWN = 10
WARNINGS_SHOWN = 20
# Drawing is all Python, so a crowd of threads that do it at once only fight over the interpreter.
_refreshing = threading.Semaphore(2)


@require_safe
@never_cache
def run_page(request: Request, public_id: str) -> HttpResponse:
    with _refreshing if request.htmx else nullcontext():
        run = access.get_run(request.user, public_id)
        page = _draw(request, run)
    watching.note(run.pk, run.status)
    return page


@require_safe
def run_file(request: Request, public_id: str, digest: str) -> HttpResponse:
    """One that it was given, or that it gave as its result."""
    run = access.get_run(request.user, public_id)
    shown = _values(run) if access.sees_values(request.user, run) else {}
    return download([shown.get("input"), shown.get("result")], digest)


def _draw(request: Request, run: Run) -> HttpResponse:
    lacking, outline = presence.lacking(run.pk, run.workflow, run.status), not access.sees_values(request.user, run)
    mark = progress.of(run)
    context = {
        "run": run,
        "cursor": news.cursor(run.public_id, mark, lacking),
        "stalled": presence.why_stalled(lacking, run.workflow),
        "outline": outline,
        **({"result": None, "warning_count": None} if outline else _values(run)),
        **_overview(request, run),
        **_steps(request, run, mark, outline),
    }
    if request.htmx:
        return render(request, "workflows/run.html#live", context, status=HTMX_STOP_POLLING if run.is_over else 200)
    return render(request, "workflows/run.html", context)


def _values(run: Run) -> dict[str, Any]:
    mask = Mask(run)
    return {
        "result": mask.plain(run.result_json) if run.status == Run.Status.COMPLETED else None,
        "input": mask.plain(run.input_json),
        "error": run.error,
        "warnings": (warnings := run.warnings)[:WARNINGS_SHOWN],
        "warning_count": len(warnings),
    }


def _overview(request: Request, run: Run) -> dict[str, Any]:
    open_waits = _first_open_waits(run.pk)
    waiting = run.waits.filter(status=Wait.Status.OPEN).count() if len(open_waits) == WAITS_SHOWN else 0
    # A group's size can change between one wait's reading of it and the next one's.
    groups = {key: (wait, size) for wait in open_waits for key, size in [wait_kinds.KINDS[wait.kind].group(wait)]}
    may_operate = access.may_operate(request.user, run)
    is_related = run.parent_id or _one_child(run.pk)
    related = access.visible_runs(request.user).defer("input_json", "result_json") if is_related else None
    return {
        "waits": [_shown(request, wait, run, in_banner=True) for wait, _size in groups.values()],
        "more_waits": max(waiting - sum(size for _wait, size in groups.values()), 0),
        "may_cancel": may_operate and not run.ending,
        "may_retry": may_operate and not runs.why_not_retry(run),
        "starting_points": [step for step, _id in reruns.starting_points(run).values()] if may_operate else [],
        "drawing": new_public_id(),
        "parent": related.filter(pk=run.parent_id).first() if related is not None and run.parent_id else None,
        "linked": related.filter(parent=run).order_by("id")[:20] if related is not None else [],
    }


def _steps(request: Request, run: Run, mark: str, outline: bool) -> dict[str, Any]:
    steps = run_steps.drawn(request, run, mark, outline)
    closed = _closed_waits(steps.chosen.attempt.pk) if steps.chosen and not steps.is_private else []
    return {"steps": steps, "closed_waits": [_shown(request, wait, run) for wait in closed]}


def _shown(request: Request, wait: Wait, run: Run, *, in_banner: bool = False) -> dict[str, Any]:
    kind, wait.run = wait_kinds.KINDS[wait.kind], run
    context = kind.context(wait, request.user)
    sentence = _("Waiting for someone else.") if context.get("hidden") else ""
    return {
        "wait": wait,
        "sentence": (sentence or kind.describe(wait)) if wait.status == Wait.Status.OPEN else "",
        "html": render_to_string(kind.template, {"wait": wait, "in_banner": in_banner, **context}, request)
        if kind.template
        else "",
    }


@prepared.query
def _first_open_waits(run_id: int) -> QuerySet[Wait]:
    return Wait.objects.filter(run=run_id, status=Wait.Status.OPEN).order_by("id")[:WAITS_SHOWN]


@prepared.query
def _closed_waits(attempt_id: int) -> QuerySet[Wait]:
    return Wait.objects.filter(attempt=attempt_id).exclude(status=Wait.Status.OPEN).order_by("id")


@prepared.query
def _one_child(run_id: int) -> QuerySet[Run, tuple[int]]:
    return Run.objects.filter(parent=run_id).values_list("pk")[:1]
