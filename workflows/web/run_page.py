"""A run's page. While the run lasts it polls with a cursor, and the same template draws each refresh."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.dateparse import parse_datetime
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django_htmx.http import HTMX_STOP_POLLING

from workflows import access, codec
from workflows.definitions import registry
from workflows.engine import presence, reruns, runs, waits
from workflows.engine.jobs import RUNS
from workflows.ids import new_public_id
from workflows.models import Attempt, Run, Wait
from workflows.state import UNSHOWN, shown_key
from workflows.web import graph
from workflows.web.request import Request
from workflows.web.timeline import Row, Timeline

WAITS_SHOWN = 10
WARNINGS_SHOWN = 20


@require_safe
@never_cache
def run_page(request: Request, public_id: str) -> HttpResponse:
    run = access.get_run(request.user, public_id)
    stalled = run.status != Run.Status.WAITING and not run.is_over and RUNS not in presence.alive()
    cursor = f"{run.revision}-{int(stalled)}"
    if request.htmx and request.GET.get("cursor") == cursor:
        return HttpResponse(status=204)
    context = {"run": run, "cursor": cursor, "stalled": stalled, **_overview(request, run), **_steps(request, run)}
    if request.htmx:
        return render(request, "workflows/run.html#live", context, status=HTMX_STOP_POLLING if run.is_over else 200)
    return render(request, "workflows/run.html", context)


def _overview(request: Request, run: Run) -> dict[str, Any]:
    open_waits = run.waits.filter(status=Wait.Status.OPEN).order_by("id")
    may_operate, warnings = access.may_operate(request.user, run), run.warnings
    related = access.visible_runs(request.user).defer("input_json", "result_json")
    return {
        "result": codec.plain(run.result_json) if run.status == Run.Status.COMPLETED else None,
        "input": codec.plain(run.input_json),
        "warnings": warnings[:WARNINGS_SHOWN],
        "warning_count": len(warnings),
        "waits": [_shown(request, wait) for wait in open_waits[:WAITS_SHOWN]],
        "more_waits": max(open_waits.count() - WAITS_SHOWN, 0),
        "may_cancel": may_operate and not run.ending,
        "may_retry": may_operate and not runs.why_not_retry(run),
        "starting_points": [step for step, _id in reruns.starting_points(run).values()] if may_operate else [],
        "once": new_public_id(),
        "parent": related.filter(pk=run.parent_id).first() if run.parent_id else None,
        "linked": related.filter(parent=run).order_by("id")[:20],
    }


def _steps(request: Request, run: Run) -> dict[str, Any]:
    def number(name: str) -> int | None:
        given = request.GET.get(name, "")
        return int(given) if given.isdecimal() and len(given) < 10 else None

    timeline = Timeline(run, chosen=number("step"), page=number("page"), all_items="items" in request.GET)
    as_graph = request.GET.get("view") == "graph"
    return {
        "timeline": timeline,
        "detail": _detail(request, timeline.chosen) if timeline.chosen and not timeline.chosen.hidden else None,
        "as_graph": as_graph,
        "graph": graph.of_run(run, registry.find(run.workflow)) if as_graph else None,
    }


def _detail(request: Request, row: Row) -> dict[str, Any]:
    attempt = Attempt.objects.get(pk=row.entry.pk)
    evidence, output = codec.plain(attempt.evidence_json or "[]"), codec.plain(attempt.output_json or "{}")
    return {
        "output": [(shown_key(key), value) for key, value in output.items() if not key.startswith(UNSHOWN)],
        "item": codec.plain(row.attempt.branch.item_json or "null"),
        "evidence": [fields | {"at": parse_datetime(fields["at"])} for fields in evidence],
        "calls": attempt.calls.order_by("id"),
        "traceback": next((reason["text"] for reason in attempt.reasons if reason["kind"] == "traceback"), ""),
        "waits": [_shown(request, wait) for wait in attempt.waits.exclude(status=Wait.Status.OPEN)],
    }


def _shown(request: Request, wait: Wait) -> dict[str, Any]:
    kind = waits.KINDS[wait.kind]
    return {
        "wait": wait,
        "sentence": kind.describe(wait) if wait.status == Wait.Status.OPEN else "",
        "html": render_to_string(kind.template, {"wait": wait, **kind.context(wait, request.user)}, request)
        if kind.template
        else "",
    }
