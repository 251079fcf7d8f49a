"""Every failure of the API is JSON with a `detail` sentence, in the caller's language."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from project.web import error_pages
from workflows.support.refusals import Refused
from workflows.support.validation import explain


def install(api: NinjaAPI) -> None:
    api.add_exception_handler(Refused, _refused)
    api.add_exception_handler(AuthenticationError, unknown_caller)
    api.add_exception_handler(ValidationError, _invalid)
    api.add_exception_handler(HttpError, _http_error)
    api.add_exception_handler(Http404, error_pages.not_found)  # type: ignore[arg-type]


def _refused(request: HttpRequest, error: Any) -> HttpResponse:
    return JsonResponse({"detail": str(error)}, status=error.status, headers=error.headers)


def unknown_caller(request: HttpRequest, error: Any = None) -> HttpResponse:
    detail = _("Send a working token in the header “Authorization: Bearer TOKEN”. You can create one in Settings.")
    return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})


def _http_error(request: HttpRequest, error: Any) -> HttpResponse:
    # Ninja wraps whatever stopped it from reading the body.
    if isinstance(error.__cause__, Refused):
        return _refused(request, error.__cause__)
    if error.status_code == 400:
        return error_pages.bad_request(request, error.__cause__)
    return JsonResponse({"detail": str(error)}, status=error.status_code)


def _invalid(request: HttpRequest, error: Any) -> HttpResponse:
    problems = [{"field": _field(problem["loc"]), "message": explain(problem)} for problem in error.errors]
    detail = " ".join(f"{problem['field']}: {problem['message']}" for problem in problems[:10])
    return JsonResponse({"detail": detail, "errors": problems[:100]}, status=422)


def _field(location: tuple[Any, ...]) -> str:
    """Without where it was sent, or the name that a route's code gives to the whole body."""
    return ".".join(map(str, location[2 if location[0] == "body" else 1 :])) or str(location[0])
