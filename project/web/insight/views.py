from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from project.web.insight import charts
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
    context = {"periods": PERIODS.values(), "days": days, "latest": LATEST, "figures": figures}
    return render(request, "insight/insight.html", {**context, **bars, "chart": charts.columns(figures.days)})
