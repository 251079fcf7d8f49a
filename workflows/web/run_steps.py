"""The steps on a run's page. However many people's tabs are waiting for a revision, it is drawn once."""

import threading
from dataclasses import dataclass
from typing import Any

from cachetools import TTLCache, cached
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template import Context
from django.template.loader import get_template
from django.utils import timezone, translation
from django.utils.dateparse import parse_datetime

from workflows.definitions import registry
from workflows.definitions.values import UNSHOWN, shown_key
from workflows.engine.masks import Mask
from workflows.models import Attempt, Call, Run
from workflows.support import prepared
from workflows.web import graph
from workflows.web.timeline import Row, Timeline

# Long enough for every tab to have polled. The bar of a step that is under way is drawn up to the present.
SHARED_SECONDS, MOST_SHARED = 1, 32


@dataclass(frozen=True)
class Steps:
    counts: dict[str, int]
    as_graph: bool
    html: str
    chosen: Row | None
    is_private: bool
    detail: dict[str, Any] | None


def drawn(request: HttpRequest, run: Run, mark: str, outline: bool) -> Steps:
    """`mark` is the run's, from `progress`."""
    return (_shared if "cursor" in request.GET else _draw)(request, run, mark, outline)


def _draw(request: HttpRequest, run: Run, _mark: str, outline: bool) -> Steps:
    def number(name: str) -> int | None:
        given = request.GET.get(name, "")
        return int(given) if given.isdecimal() and len(given) < 10 else None

    timeline = Timeline(
        run, chosen=number("step"), page=number("page"), all_items="items" in request.GET, outline=outline
    )
    chosen, as_graph = timeline.chosen, request.GET.get("view") == "graph"
    is_private = bool(chosen and timeline.is_private(chosen))
    layout = graph.of_run(run, registry.find(run.workflow)) if as_graph else None
    # Its links need the query. No context processor is run, so nothing of the person who asked can get in.
    context: Any = Context({"run": run, "timeline": timeline, "graph": layout, "path": request.path})
    context.request = request
    template: Any = get_template("workflows/graph.html" if as_graph else "workflows/timeline.html")
    detail = _detail(Mask(run), chosen) if chosen and not (outline or is_private) else None
    return Steps(timeline.counts, as_graph, template.template.render(context), chosen, is_private, detail)


def _all_that_it_depends_on(request: HttpRequest, run: Run, mark: str, outline: bool) -> tuple[object, ...]:
    asked = tuple((name, *values) for name, values in request.GET.lists() if name != "cursor")
    return run.public_id, mark, outline, asked, translation.get_language(), timezone.get_current_timezone_name()


_shared = cached(TTLCache(MOST_SHARED, SHARED_SECONDS), _all_that_it_depends_on, condition=threading.Condition())(_draw)


def _detail(mask: Mask, row: Row) -> dict[str, Any]:
    attempt, [(evidence_json, output_json)] = row.attempt, _written(row.entry.pk)
    evidence, output = mask.plain(evidence_json or "[]"), mask.plain(output_json or "{}")
    return {
        "output": [(shown_key(key), value) for key, value in output.items() if not key.startswith(UNSHOWN)],
        "item": mask.plain(row.attempt.branch.item_json or "null"),
        "evidence": [fields | {"at": parse_datetime(fields["at"])} for fields in evidence],
        "calls": [(call, mask.text(call.prompt), mask.text(call.reply)) for call in _calls(attempt.pk)],
        "traceback": next((reason["text"] for reason in attempt.reasons if reason["kind"] == "traceback"), ""),
    }


@prepared.query
def _written(attempt_id: int) -> QuerySet[Attempt, tuple[str, str]]:
    return Attempt.objects.filter(pk=attempt_id).values_list("evidence_json", "output_json")


@prepared.query
def _calls(attempt_id: int) -> QuerySet[Call]:
    return Call.objects.filter(attempt=attempt_id).order_by("id")
