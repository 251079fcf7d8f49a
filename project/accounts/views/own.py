"""A person's own settings, password and tokens. Auditors have these too."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from approvals.audit.refusals import refusals_recorded
from project.accounts import forms, passwords, people, throttle, tokens
from project.accounts.models import Token
from project.accounts.views.entrance import client_address
from project.accounts.views.posted import posted
from workflows.people import speaking_as
from workflows.web.request import Request


def profile(request: Request) -> HttpResponse:
    initial = {name: getattr(request.user, name) for name in forms.ProfileForm.base_fields}
    form = forms.ProfileForm(posted(request), initial=initial)
    if form.is_valid():
        with form.showing_refusals(), speaking_as(people.change_own(request.user, **form.cleaned_data)):
            messages.success(request, _("Your settings are saved."))
            return redirect("settings")
    return render(request, "accounts/profile.html", {"form": form})


def password(request: Request) -> HttpResponse:
    form = forms.ChangePasswordForm(posted(request))
    if form.is_valid():
        throttle.count(request.user.username, client_address(request))
        if request.user.check_password(form.cleaned_data["current"]):
            passwords.choose(request.user, form.cleaned_data["password"])
            update_session_auth_hash(request, request.user)
            messages.success(request, _("Your password is changed, and you are signed out everywhere else."))
            return redirect("password")
        form.add_error("current", _("That is not your current password."))
    return render(request, "accounts/password.html", {"form": form})


@never_cache
def token_list(request: Request) -> HttpResponse:
    form, secret = forms.TokenForm(posted(request)), None
    if form.is_valid():
        # Shown in this reply alone: a redirect would have to keep it in the session or a cookie.
        secret, form = tokens.issue(request.user, request.user, **form.cleaned_data), forms.TokenForm()
    live = request.user.tokens.filter(revoked_at=None).order_by("-pk")
    return render(request, "accounts/tokens.html", {"form": form, "secret": secret, "tokens": live, "may_revoke": True})


@require_POST
def revoke_token(request: Request, public_id: str) -> HttpResponse:
    known = Token.objects.all() if request.user.reads_everything else request.user.tokens.all()
    token = get_object_or_404(known, public_id=public_id)
    with refusals_recorded(request.user, "revoke a token"):
        tokens.revoke(request.user, token)
    messages.success(request, _("The token is revoked."))
    return redirect("tokens" if token.user == request.user else token.user)
