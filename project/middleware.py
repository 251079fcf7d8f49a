"""What every page shares: a login, the reader's language and zone, a strict content policy, and plain refusals."""

import ipaddress
import socket
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port, validate_host
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from workflows.people import speaking_as
from workflows.refusals import Refused

Handler = Callable[[HttpRequest], HttpResponse]

POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"


def health(get_response: Handler) -> Handler:
    """`/healthz`, ahead of everything else, so that a load balancer may ask by any name and without TLS."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.rstrip("/") != "/healthz":
            return get_response(request)
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
        except DatabaseError:
            return JsonResponse({"status": "unavailable"}, status=503)
        return JsonResponse({"status": "ok"})

    return middleware


def known_hosts(get_response: Handler) -> Handler:
    """Refuse a name that someone else may have pointed at this machine. Nobody can do that with a bare address."""
    known = [*settings.KNOWN_HOSTS, socket.gethostname(), f"{socket.gethostname()}.local"]

    def middleware(request: HttpRequest) -> HttpResponse:
        host = split_domain_port(request.get_host())[0]
        if validate_host(host, known) or _is_address(host):
            return get_response(request)
        advice = f"Countersign does not know itself as {host}. To use that name, put it in COUNTERSIGN_URL.\n"
        return HttpResponse(advice, status=400, content_type="text/plain; charset=utf-8")

    return middleware


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def personal_locale(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.user.is_authenticated:
            return get_response(request)
        with speaking_as(request.user):
            response = get_response(request)
            response.headers["Content-Language"] = request.user.language
            return response

    return middleware


class LoginRequired(LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, *args: Any) -> Any:  # type: ignore[override]
        return None if request.path.startswith("/api/") else super().process_view(request, *args)

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # htmx would follow a redirect and swap the login page into a fragment. On 401 the page shows a banner instead.
        if request.headers.get("HX-Request"):
            return HttpResponse(status=401)
        return super().handle_no_permission(request, view_func)


class ShowRefusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refused):
            return None
        if request.headers.get("HX-Request"):
            return HttpResponse(str(error), status=error.status, content_type="text/plain; charset=utf-8")
        return render(request, "refused.html", {"reason": error}, status=error.status)
