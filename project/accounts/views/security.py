"""A person's own second factors and single sign-on."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from project.accounts.models import Factor
from project.accounts.sign_in import factors, identities, passkeys, sessions
from project.accounts.views import sso
from workflows.support import vault
from workflows.support.refusals import Invalid
from workflows.web.replies import done
from workflows.web.request import Request

Kind = Factor.Kind


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def overview(request: Request) -> HttpResponse:
    user = request.user
    if request.method == "POST":
        return sessions.unless_fresh(request, user, request.path) or _change(request)
    context = {
        "factors": user.factors.exclude(kind=Kind.RECOVERY).order_by("pk"),
        "codes_left": user.factors.filter(kind=Kind.RECOVERY).count(),
        "is_required": sessions.must_have_a_factor(user),
        "takes_passkeys": passkeys.can_work_at(request),
        "has_sso": bool(settings.OIDC_ISSUER),
        "is_connected": bool(settings.OIDC_ISSUER and identities.of(user)),
    }
    return render(request, "accounts/security.html", context)


def _change(request: Request) -> HttpResponse:
    user, choice = request.user, request.POST.get("do")
    if choice == "connect":
        return sso.leave_for_the_provider(request, connects=user.pk)
    if choice == "codes":
        return _showing(request, factors.replace_recovery_codes(user))
    if choice == "disconnect":
        identities.unlink(user)
    else:
        own = user.factors.exclude(kind=Kind.RECOVERY)
        factors.remove(user, get_object_or_404(own, public_id=request.POST.get("remove", "")))
    sessions.carry_on(request, user)
    messages.success(request, _("Your settings are saved."))
    return redirect("security")


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def add(request: Request, kind: str) -> HttpResponse:
    user, refusal = request.user, None
    if elsewhere := sessions.unless_fresh(request, user, request.path):
        return elsewhere
    if request.method == "POST":
        if kind not in request.session:  # It is already added, and this is a reload or an old tab.
            return redirect("security")
        try:
            codes = (
                passkeys.register(request, user, request.POST.get("passkey", ""))
                if kind == Kind.PASSKEY
                else _add_app(request)
            )
        except Invalid as problem:
            refusal = problem
        else:
            sessions.carry_on(request, user)
            sessions.note_factor(request, kind)
            messages.success(request, _("It is added. You will be asked for it when you sign in."))
            return _showing(request, codes) if codes else redirect("security")
    context = {"passkey": passkeys.offer(request, user)} if kind == Kind.PASSKEY else _to_scan(request)
    return render(request, "accounts/add_factor.html", {**context, "refusal": refusal}, status=422 if refusal else 200)


def _secret(request: Request) -> str:
    """The same until it is added, so that a reload doesn't undo a scan."""
    return vault.decrypt(request.session.setdefault("authenticator", vault.encrypt(factors.new_secret())))


def _to_scan(request: Request) -> dict[str, Any]:
    import segno

    picture = segno.make(factors.address_for(request.user, _secret(request)))
    svg = picture.svg_inline(scale=5, light="#fff", title=_("The code to scan"))
    return {"secret": _secret(request), "picture": mark_safe(svg)}


def _add_app(request: Request) -> list[str]:
    if not (step := factors.step_of(_secret(request), request.POST.get("code", "")[:100])):
        raise Invalid(_("That code is wrong. Check that your phone's clock is right, and type the newest one."))
    codes = factors.add(request.user, Kind.AUTHENTICATOR, _secret(request), step)
    del request.session["authenticator"]
    return codes


def _showing(request: Request, codes: list[str]) -> HttpResponse:
    return done(render(request, "accounts/recovery_codes.html", {"codes": "\n".join(codes)}))
