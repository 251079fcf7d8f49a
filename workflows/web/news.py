"""Whether a run's open page has anything to learn. Most polls have not, so they are answered before any other work."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve
from django.utils.crypto import constant_time_compare, salted_hmac

from workflows.engine import progress, watching
from workflows.models import Run
from workflows.runtime import presence
from workflows.support import prepared
from workflows.support.redaction import storable
from workflows.web.request import Handler


def cursor(public_id: str, mark: str, lacking: str) -> str:
    """Signed, so that only someone who was shown the run as it is can be told that it is still so."""
    return salted_hmac(__name__, f"{public_id} {mark} {lacking}", algorithm="sha256").hexdigest()[:20]


def no_news(get_response: Handler) -> Handler:
    """Middleware, which must come before the session and the user are read: that is most of what it saves."""

    def middleware(request: HttpRequest) -> HttpResponse:
        seen = request.GET.get("cursor") if request.headers.get("HX-Request") else None
        if seen and request.method == "GET" and _is_current(request.path_info, seen):
            return HttpResponse(status=204, headers={"Cache-Control": "no-store"})
        return get_response(request)

    return middleware


def _is_current(path: str, seen: str) -> bool:
    try:
        page = resolve(path)
    except Resolver404:
        return False
    if page.url_name != "run":
        return False
    public_id = storable(page.kwargs["public_id"])
    for run_id, workflow, revision, status in _standing(public_id):
        mark, lacking = progress.mark(run_id, revision, status), presence.lacking(run_id, workflow, status)
        if constant_time_compare(seen, cursor(public_id, mark, lacking)):
            watching.note(run_id, status)
            return True
    return False


@prepared.query
def _standing(public_id: str) -> QuerySet[Run, tuple[int, str, int, str]]:
    return Run.objects.filter(public_id=public_id).values_list("pk", "workflow", "revision", "status")
