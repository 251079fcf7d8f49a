"""What reviewers made of one step's drafts, week by week, over the actions that the reader may see."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from statistics import median
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.learning import cases, records
from approvals.learning.cases import Case, Outcome
from approvals.models import Action
from approvals.models.policies import workflow_label
from project.web.insight import reasons
from project.web.insight.figures import LATEST, TOP
from workflows.definitions import outline, registry
from workflows.models import Guidance
from workflows.support.redaction import storable, without_keys
from workflows.web.request import Request, paged

WEEKS, PAGE, EDITS_MEASURED = 26, 50, 50


@dataclass
class Share:
    """Some cases, by outcome."""

    cases: list[Case] = field(default_factory=list)
    guidance: list[Guidance] = field(default_factory=list)

    @property
    def parts(self) -> list[dict[str, Any]]:
        counts, start, found = Counter(case.outcome for case in self.cases), 0.0, []
        for outcome in Outcome:
            share = counts[outcome] / max(len(self.cases), 1)
            place = {"x": f"{start:.2%}", "width": f"{share:.2%}", "percent": f"{share:.0%}"}
            found.append({"outcome": outcome.value, "label": outcome.label, "count": counts[outcome], **place})
            start += share
        return found

    @property
    def changed(self) -> str:
        edits = [case for case in self.cases if case.outcome == Outcome.EDITED][:EDITS_MEASURED]
        return f"{median(case.change for case in edits):.0%}" if edits else "–"


def by_step(actions: QuerySet[Action]) -> list[dict[str, Any]]:
    """For Insight's own page, the busiest first."""
    shares: dict[tuple[str, str], Share] = defaultdict(Share)
    for case in cases.newest(actions.exclude(workflow="suggest_guidance"), LATEST):
        shares[case.action.workflow, case.action.step].cases.append(case)
    ordered = sorted(shares.items(), key=lambda each: -len(each[1].cases))
    return [{**names_of(*key), "share": share} for key, share in ordered]


def names_of(workflow: str, step: str) -> dict[str, str]:
    defined = registry.find(workflow)
    found = next((each for each in outline.within(defined) if each.name == step), None) if defined else None
    labels = {"workflow_label": workflow_label(workflow), "step_label": str(found.label) if found else step}
    return {"workflow": workflow, "step": step, **labels}


def _asked_for(request: Request) -> tuple[str, str, QuerySet[Action]]:
    workflow, step = (storable(request.GET.get(name, "")) for name in ("workflow", "step"))
    return workflow, step, cases.decided(request.user).filter(workflow=workflow, step=step)


@require_safe
def page(request: Request) -> HttpResponse:
    workflow, step, actions = _asked_for(request)
    found = cases.newest(actions, LATEST)
    weeks: dict[date, Share] = defaultdict(Share)
    for case in found:
        weeks[_week_of(case.decided_at)].cases.append(case)
    for version in Guidance.objects.filter(workflow=workflow).order_by("pk") if found else []:
        weeks[_week_of(version.created_at)].guidance.append(version)

    wanted = {name: request.GET.get(name) for name in ("week", "outcome", "reason")}
    listed = [
        case
        for case in found
        if wanted["week"] in (None, _week_of(case.decided_at).isoformat())
        if wanted["outcome"] in (None, case.outcome)
        if wanted["reason"] is None or wanted["reason"] in reasons.parts(case.reason)
    ]
    context = {
        **names_of(workflow, step),
        "all": Share(found),
        "weeks": sorted(weeks.items(), reverse=True)[:WEEKS],
        "reasons": reasons.commonest((case.reason for case in found if case.is_corrected), TOP),
        "page": paged(request, listed, PAGE),
        "is_narrowed": any(wanted.values()),
        "is_sampled": len(found) == LATEST,
        "latest": LATEST,
        "may_be_guided": request.user.is_reviewer or request.user.is_auditor,
        "is_defined": bool(registry.find(workflow)),
        "earned": records.earned(workflow) if request.user.reads_everything else [],
    }
    return render(request, "insight/corrections.html", context)


@require_safe
def export(request: Request) -> StreamingHttpResponse:
    found = cases.every(_asked_for(request)[2])
    lines = (without_keys(json.dumps(case.as_line(request.user), ensure_ascii=False)) + "\n" for case in found)
    headers = {"Content-Disposition": 'attachment; filename="corrections.jsonl"'}
    return StreamingHttpResponse(lines, content_type="application/x-ndjson; charset=utf-8", headers=headers)


def _week_of(moment: Any) -> date:
    """Its Monday."""
    day = timezone.localtime(moment).date()
    return day - timedelta(days=day.weekday())
