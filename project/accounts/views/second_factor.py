"""Giving a second factor: to finish signing in, or to confirm who is at the keyboard."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from project.accounts import throttle
from project.accounts.models import Factor, User
from project.accounts.sign_in import factors, passkeys, sessions
from workflows.support.refusals import Invalid, TooMany


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def ask(request: HttpRequest) -> HttpResponse:
    if not (user := sessions.challenged(request)):
        return redirect("login")
    if not user.factors.exists():
        if not request.user.is_authenticated:
            return redirect("login")
        messages.info(request, _("Add a passkey or an authenticator app first."))
        return redirect("security")
    refusal = None
    if request.method == "POST":
        try:
            return sessions.passed(request, user, _checked(request, user), request.GET.get("next", ""))
        except (Invalid, TooMany) as problem:
            refusal = problem
    context = {
        "refusal": refusal,
        "passkey": passkeys.challenge(request, user) if passkeys.can_work_at(request) else "",
        "has_app": user.factors.filter(kind=Factor.Kind.AUTHENTICATOR).exists(),
    }
    return render(request, "accounts/second_factor.html", context, status=refusal.status if refusal else 200)


def _checked(request: HttpRequest, user: User) -> str:
    # Counted apart from passwords, so that neither a right password nor a reset gives more guesses.
    name = f"\n{user.pk}"  # which no name that is typed can be
    if answer := request.POST.get("passkey"):
        if not passkeys.check(request, user, answer):
            raise Invalid(_("That passkey was not accepted. Try again."))
        kind = str(Factor.Kind.PASSKEY)
    else:
        throttle.count(
            name, throttle.client_address(request), _("Too many wrong codes. Try again in %(minutes)d minutes.")
        )
        if not (kind := str(factors.check_code(user, request.POST.get("code", "")[:100]))):
            raise Invalid(_("That code is wrong, or has been used. Wait for the next one."))
    throttle.forgive(name)
    return kind
