from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.learning import cases
from project.web.insight import charts, corrections
from project.web.insight.figures import LATEST, Figures
from workflows.web.request import Request

PERIODS = {"7": 7, "30": 30, "90": 90}


@require_safe
def insight(request: Request) -> HttpResponse:
    days = PERIODS.get(request.GET.get("days", ""), 30)
    figures = Figures(request.user, days)
    bars = {
        name: charts.scaled(getattr(figures, name)) for name in ("slowest", "failing", "spending", "waits", "reasons")
    }
    context: dict[str, object] = {"periods": PERIODS.values(), "days": days, "latest": LATEST, "figures": figures}
    context["steps"] = corrections.by_step(cases.decided(request.user).filter(created_at__gte=figures.since))
    return render(request, "insight/insight.html", {**context, **bars, "chart": charts.columns(figures.days)})
