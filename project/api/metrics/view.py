"""`GET /metrics`, for Prometheus."""

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from project.api import errors
from project.api.metrics.collector import DatabaseCollector
from project.api.root import TokenAuth
from workflows.support.refusals import NotAllowed
from workflows.web.request import Request
from workflows.web.scopes import require_scope


@csrf_exempt
@require_safe
@never_cache
def metrics(request: Request) -> HttpResponse:
    request.auth = TokenAuth()(request)
    if not request.auth:
        return errors.unknown_caller(request)
    require_scope(request, "read")
    if not request.user.reads_everything:
        raise NotAllowed(_("Only an admin's or an auditor's token can read the metrics."))
    return HttpResponse(generate_latest(DatabaseCollector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
