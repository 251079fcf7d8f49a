"""From a first factor to a session, which remembers how it was opened. Nothing else may call Django's `login`."""

from datetime import timedelta
from typing import Any

from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.utils.translation import gettext as _

from approvals.models import Policy
from project.accounts.models import SignInRules, User
from workflows.support import clock
from workflows.support.people import AFRESH
from workflows.web.request import Handler

# How long a factor that was given counts as just given, and how long someone has to give one.
FRESH_FOR, TO_GIVE_ONE = timedelta(minutes=5), timedelta(minutes=15)
OPEN_WITHOUT_A_FACTOR = (
    *("/settings/security/", "/login/", "/logout/", "/password/", "/api/", "/mcp", "/hooks/"),
    "/inbox/badge/",  # a count, which the page where they add one also asks for
)


def admit(request: HttpRequest, user: User, how: str, then: str = "") -> HttpResponse:
    if not user.factors.exists():
        return _open(request, user, how, "", then)
    auth.logout(request)
    request.session["halfway"] = {"user": user.pk, "how": how, "hash": user.get_session_auth_hash(), "at": _now()}
    return ask_for_a_factor(then)


def ask_for_a_factor(then: str) -> HttpResponse:
    return redirect(f"{reverse('second_factor')}?{urlencode({'next': then})}")


def challenged(request: HttpRequest) -> User | None:
    """Whoever is halfway in, or else is signed in and confirming that it is they."""
    if request.user.is_authenticated:
        return request.user
    if not (halfway := request.session.get("halfway")) or not _is_within(halfway["at"], TO_GIVE_ONE):
        return None
    user = User.objects.filter(pk=halfway["user"], is_active=True).first()
    return user if user and constant_time_compare(user.get_session_auth_hash(), halfway["hash"]) else None


def passed(request: HttpRequest, user: User, factor: str, then: str) -> HttpResponse:
    if not request.user.is_authenticated:
        return _open(request, user, request.session.pop("halfway")["how"], factor, then)
    note_factor(request, factor)
    return redirect(_safe(request, then))


def note_factor(request: HttpRequest, factor: str) -> None:
    request.session["signed_in"] = {**_signed_in(request), "factor": factor, "factor_at": _now()}


def carry_on(request: HttpRequest, user: User) -> None:
    """After a change that signed them out everywhere else."""
    auth.update_session_auth_hash(request, user)
    if not user.factors.exists():
        request.session["signed_in"] = {**_signed_in(request), "factor": "", "factor_at": 0}


def unless_fresh(request: HttpRequest, user: User, then: str) -> HttpResponse | None:
    """Whoever finds a session left open must not be able to give it a way in of their own."""
    if user.factors.exists():
        return None if AFRESH in user.signed_in else ask_for_a_factor(then)
    if _is_within(_signed_in(request).get("at", 0), TO_GIVE_ONE):
        return None
    auth.logout(request)
    messages.info(request, _("Sign in again to change how you sign in."))
    return redirect(f"{reverse('login')}?{urlencode({'next': then})}")


def part_closed_until_confirmed(user: User, path: str) -> str:
    """The part of the site, if any, that this admin can change only with a factor that was just given.

    Or whoever found their session open could lift the policy that asks for one, call a tool low in risk so that a rule
    approves it, or let in a reviewer of their own.
    """
    part = next(filter(path.startswith, ("/policy/", "/users/")), "")
    if not part or not user.is_admin or AFRESH in user.signed_in:
        return ""
    is_guarded = (part == "/users/" and user.factors.exists()) or Policy.objects.filter(factor_afresh=True).exists()
    return part if is_guarded else ""


def must_have_a_factor(user: User) -> bool:
    return user.is_reviewer and SignInRules.read().factor_required


def middleware(get_response: Handler) -> Handler:
    def with_sign_in(request: HttpRequest) -> HttpResponse:
        if not (user := request.user).is_authenticated:
            return get_response(request)
        found = _signed_in(request)
        is_fresh = _is_within(found.get("factor_at", 0), FRESH_FOR)
        user.signed_in = "+".join(filter(None, [found["how"], found.get("factor"), AFRESH * is_fresh]))
        if found.get("factor") or request.path.startswith(OPEN_WITHOUT_A_FACTOR) or not must_have_a_factor(user):
            return get_response(request)
        if request.headers.get("HX-Request"):
            advice = _("Reviewers here need a second factor. Add one under Settings, Security.")
            return HttpResponse(advice, status=403, content_type="text/plain; charset=utf-8")
        return ask_for_a_factor(request.get_full_path()) if user.factors.exists() else redirect("security")

    return with_sign_in


def _open(request: HttpRequest, user: User, how: str, factor: str, then: str) -> HttpResponse:
    auth.login(request, user)
    request.session["signed_in"] = {"how": how, "at": _now()}
    if factor:
        note_factor(request, factor)
    return redirect(_safe(request, then))


def _signed_in(request: HttpRequest) -> dict[str, Any]:
    return dict(request.session.get("signed_in") or {"how": "password"})


def _safe(request: HttpRequest, address: str) -> str:
    is_ours = address.startswith("/") and url_has_allowed_host_and_scheme(address, request.get_host())
    return address if is_ours else reverse("home")


def _now() -> float:
    return clock.now().timestamp()


def _is_within(moment: float, span: timedelta) -> bool:
    return _now() - moment < span.total_seconds()
