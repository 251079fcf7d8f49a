from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render

from approvals.access import for_admins_and_auditors
from project.status import checks
from workflows.web.request import Request


@for_admins_and_auditors
def status(request: Request) -> HttpResponse:
    context = {
        "findings": checks.run(outside=request.method == "POST"),
        "address": settings.COUNTERSIGN_URL,
        "home": settings.COUNTERSIGN_HOME,
        "retention_days": settings.COUNTERSIGN_RETENTION_DAYS,
    }
    return render(request, "status/status.html", context)
