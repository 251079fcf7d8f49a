from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from approvals.models import Trouble
from approvals.review.access import for_admins_and_auditors
from project.web.status import checks
from workflows.web.request import Request


@never_cache
@for_admins_and_auditors
def status(request: Request) -> HttpResponse:
    resting = {"resting": Trouble.resting()}
    if request.htmx:
        # What a press of the button found out about the outside services stays on the page.
        return render(request, "status/status.html#refresh", {"findings": checks.own_parts(), **resting})
    context = {
        **resting,
        "findings": checks.run(outside=request.method == "POST"),
        "address": settings.COUNTERSIGN_URL,
        "home": settings.COUNTERSIGN_HOME,
        "retention_days": settings.COUNTERSIGN_RETENTION_DAYS,
    }
    return render(request, "status/status.html", context)
