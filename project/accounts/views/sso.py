"""To the provider and back: to sign in, to take up an invitation, or to connect an account that is signed in."""

from typing import Any
from urllib.parse import parse_qs, urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from project.accounts import passwords
from project.accounts.sign_in import identities, provider, sessions
from workflows.support.refusals import NotAllowed


@login_not_required
@never_cache
@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    # The session's cookie belongs to one host name, and the provider returns to that of COUNTERSIGN_URL.
    if settings.OIDC_ISSUER and not _is_at_home(request) and "moved" not in request.GET:
        return redirect(f"{settings.COUNTERSIGN_URL}{request.path}?{request.GET.urlencode()}&moved")
    return redirect(_remembering(request, then=request.GET.get("next", "")[:2000]))


def leave_for_the_provider(request: HttpRequest, **purpose: Any) -> HttpResponse:
    """After a form, which the content policy lets redirect to no other site."""
    response = render(request, "accounts/leaving.html", {"address": (address := _remembering(request, **purpose))})
    response.headers["Refresh"] = f"0; url={address}"
    return response


@login_not_required
@never_cache
@require_GET
def come_back(request: HttpRequest) -> HttpResponse:
    _require_a_provider()
    claims = provider.finish(request)
    purposes = request.session.pop("sso", {})
    if (purpose := purposes.get(request.GET.get("state"))) is None:
        raise NotAllowed(_("That sign-in was begun too long ago. Try again."))
    if "connects" in purpose:
        if not request.user.is_authenticated or request.user.pk != purpose["connects"]:
            raise NotAllowed(_("That sign-in was begun too long ago. Try again."))
        identities.link(request.user, claims)
        messages.success(request, _("Single sign-on is connected."))
        return redirect("security")
    if "invited" in purpose:
        if not (person := passwords.holder(*purpose["invited"])):
            raise NotAllowed(_("This link has been used or replaced, or has expired. Ask an admin for a new one."))
        identities.take_up_link(person, claims)
    return sessions.admit(request, identities.account_for(claims), "sso", purpose.get("then", ""))


def _remembering(request: HttpRequest, **purpose: Any) -> str:
    """By its state, so that a tab which only signs in can never finish what another began."""
    _require_a_provider()
    address = provider.begin(request)
    [state] = parse_qs(urlsplit(address).query)["state"]
    request.session["sso"] = dict([*request.session.get("sso", {}).items(), (state, purpose)][-5:])
    return address


def _is_at_home(request: HttpRequest) -> bool:
    return urlsplit(f"//{request.get_host()}").hostname == urlsplit(settings.COUNTERSIGN_URL).hostname


def _require_a_provider() -> None:
    if not settings.OIDC_ISSUER:
        raise Http404
