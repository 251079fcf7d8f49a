"""What every page shares: a login, the reader's language and zone, a strict content policy, and plain refusals."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.db import DataError
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port, validate_host
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from project.accounts.sign_in import sessions
from project.web import error_pages
from workflows.runtime import room
from workflows.support import correlation
from workflows.support.ids import new_public_id
from workflows.support.people import speaking_as
from workflows.support.refusals import Invalid, Refused
from workflows.web.request import Handler

POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"


def health(get_response: Handler) -> Handler:
    """`/healthz`, ahead of everything else, so that a load balancer may ask by any name and without TLS."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.rstrip("/") != "/healthz":
            return get_response(request)
        try:
            room.require()
        except room.DiskFull:
            return JsonResponse({"status": "unavailable", "reason": "disk_full"}, status=503)
        except DatabaseError:
            return JsonResponse({"status": "unavailable"}, status=503)
        return JsonResponse({"status": "ok"})

    return middleware


def correlate(get_response: Handler) -> Handler:
    """Gives each request an id, which is on its log lines and in its reply. A run's lines carry the run's id."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # Also kept on the request, for the lines that Django logs after this returns.
        request.correlation_id = request_id = new_public_id()  # type: ignore[attr-defined]
        with correlation.using(request_id):
            response = get_response(request)
        response.headers["X-Request-ID"] = request_id
        return response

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
        user = request.user
        # A route of the API switches to its token's user, which must not outlast the request either.
        with speaking_as(user) if user.is_authenticated else _as_a_stranger():
            response = get_response(request)
            response.headers["Content-Language"] = str(translation.get_language())
            return response

    return middleware


@contextmanager
def _as_a_stranger() -> Iterator[None]:
    with translation.override(translation.get_language()), timezone.override(None):
        yield


class LoginRequired(LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, *args: Any) -> Any:
        return None if error_pages.is_api(request) else super().process_view(request, *args)

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # htmx would follow a redirect and swap the login page into a fragment. On 401 the page shows a banner instead.
        if request.headers.get("HX-Request"):
            return HttpResponse(status=401)
        return super().handle_no_permission(request, view_func)


def confirm_admins(get_response: Handler) -> Handler:
    """Offers the second factor before a form is filled in, and refuses the form without it. Pausing never waits."""

    def middleware(request: HttpRequest) -> HttpResponse:
        user = request.user
        if not (user.is_authenticated and (part := sessions.part_closed_until_confirmed(user, request.path))):
            return get_response(request)
        is_reading = request.method in ("GET", "HEAD")
        vars(request)["after_confirming"] = request.get_full_path() if is_reading else part
        if is_reading or (request.path == reverse("policy_switch") and request.POST.get("paused") == "on"):
            return get_response(request)
        advice = _("Nothing was changed. Give your second factor, then make the change again.")
        return error_pages.error(request, 403, _("That can't be done"), advice)

    return middleware


class ShowRefusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, DataError) and "NUL" in str(error):
            # PostgreSQL can't even compare such text, wherever in the request it came from.
            error = Invalid(_("Text can't contain the NUL character. Remove it and try again."))
        if not isinstance(error, Refused):
            return None
        response = error_pages.error(request, error.status, _("That can't be done"), str(error))
        for name, value in error.headers.items():
            response.headers[name] = value
        return response

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code == 405:
            allowed = response.headers.get("Allow", "")
            advice = _("This address takes only these methods: %(methods)s.") % {"methods": allowed}
            response = error_pages.error(request, 405, _("That can't be done"), advice)
            response.headers["Allow"] = allowed
        return response
