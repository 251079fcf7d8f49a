"""Home: the brief button and today's brief, what waits for me, recent runs, and anything unhealthy."""

from datetime import datetime, time
from hashlib import sha256

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals.models import Action
from project.watch import health
from project.web.home.first_steps import first_steps
from workflows.engine import questions
from workflows.engine.earlier_runs import state_of
from workflows.models import Run
from workflows.runtime import presence
from workflows.runtime.jobs import QUEUES
from workflows.support import clock, codec
from workflows.web.request import Request

SHOWN = 6


@require_safe
@never_cache
def home(request: Request) -> HttpResponse:
    user = request.user
    today = clock.now().astimezone(user.zone).date()
    mine = user.runs.filter(pruned_at=None).defer("input_json", "result_json").order_by("-id")
    briefs = mine.filter(workflow="daily_brief", created_at__gte=datetime.combine(today, time(), user.zone))
    # A rerun from a later step keeps the time of the brief that it repeats.
    reruns = {run.pk: state_of(run).get("now") for run in briefs.filter(is_rerun=True)}
    briefs = briefs.exclude(pk__in=[pk for pk, now in reruns.items() if now and now.date() != today])
    latest = briefs.exclude(status=Run.Status.CANCELLED).first()
    recent = list(mine[:SHOWN])
    waiting = Action.objects.waiting_for(user)
    waiting.counted(actions := list(waiting.one_per_batch()[: SHOWN + 1]))
    asked = list(questions.waiting_for(user)[:SHOWN])
    missing = sorted({*QUEUES, presence.SCHEDULER} - presence.alive())
    failing = health.in_trouble(user)[:SHOWN]

    news = [
        today,
        missing,
        [action.batch_size for action in actions],
        [(row.pk, row.status) for row in (latest, *recent, *actions, *asked) if row],
        [(each.watch.pk, each.detail) for each in failing],
    ]
    cursor = sha256(repr(news).encode()).hexdigest()[:12]
    if request.htmx and request.GET.get("cursor") == cursor:
        return HttpResponse(status=204)
    brief = briefs.filter(status=Run.Status.COMPLETED).defer(None).first()
    context = {
        "today": today,
        "brief": brief,
        "brief_text": codec.plain(brief.result_json) if brief else "",
        "newer": latest if latest != brief else None,
        "schedule": user.schedules.filter(workflow="daily_brief", next_at__isnull=False).order_by("next_at").first(),
        "first_steps": first_steps(user, brief),
        "recent": recent,
        "actions": actions[:SHOWN],
        "more_actions": len(actions) > SHOWN,
        "questions": asked,
        "missing": missing,
        "failing": failing,
        "cursor": cursor,
    }
    return render(request, "home/home.html" + ("#live" if request.htmx else ""), context)
