"""Every error, in the form that its reader expects: JSON for the API, a sentence for htmx, otherwise a page."""

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith(("/api/", "/hooks/")) or request.path.rstrip("/") in ("/mcp", "/metrics")


def error(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    if is_api(request):
        return JsonResponse({"detail": advice}, status=status)
    if request.headers.get("HX-Request"):
        return HttpResponse(advice, status=status, content_type="text/plain; charset=utf-8")
    context = {"title": title, "advice": advice}
    if status >= 500 or not hasattr(request, "user"):
        # Without the side bar, which would ask the database who this is.
        return HttpResponse(render_to_string("errors/error.html", context), status=status)
    return render(request, "errors/error.html", context, status=status)


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return error(request, 413, _("That is too large"), _("The request is too large. Send less at a time."))
    return error(request, 400, _("That could not be read"), _("The request could not be read. Check it and try again."))


def forbidden(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return error(request, 403, _("That can't be done"), _("Your role does not allow this. An admin can change it."))


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    advice = _("There is nothing at this address, or it is not yours to see. Check the link.")
    return error(request, 404, _("Not found"), advice)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = _("Nothing was changed. Go back, copy anything that you typed, reload the page and try again.")
    return error(request, 403, _("That form has expired"), advice)


def server_error(request: HttpRequest) -> HttpResponse:
    advice = _("Countersign could not finish that. Check whether it took effect, then try again. The log has details.")
    return error(request, 500, _("Something went wrong"), advice)
