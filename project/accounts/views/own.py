"""A person's own settings, password and tokens. Auditors have these too."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from approvals.audit.chain import refusals_recorded
from project.accounts import emails, forms, passwords, people, throttle, tokens
from project.accounts.models import Token
from workflows.support.people import speaking_as
from workflows.web.forms import posted
from workflows.web.replies import done
from workflows.web.request import Request


def profile(request: Request) -> HttpResponse:
    user = request.user
    initial = {name: getattr(user, name) for name in ("language", "time_zone", "city", "notice_times")}
    form = forms.ProfileForm(posted(request), initial={**initial, "email": user.unconfirmed_email or user.email})
    if form.is_valid():
        changes = form.changes
        address = changes.pop("email", None)
        with form.showing_refusals(), speaking_as(user := people.change_own(user, **changes)):
            if address is not None and (news := emails.claim(user, address)):
                messages.info(request, news)
            messages.success(request, _("Your settings are saved."))
            return redirect("settings")
    context = {"form": form, "can_mail": bool(settings.EMAIL_URL)}
    return render(request, "accounts/profile.html", context, status=409 if form.is_stale else 200)


@require_POST
def ask_again(request: Request) -> HttpResponse:
    if request.user.unconfirmed_email and (news := emails.claim(request.user, request.user.unconfirmed_email)):
        messages.info(request, news)
    return redirect("settings")


@never_cache
def confirm_email(request: Request, key: str) -> HttpResponse:
    if request.method == "POST":
        address = emails.confirm(request.user, key).email
        messages.success(request, _("%(address)s is confirmed.") % {"address": address})
        return redirect("settings")
    emails.check(request.user, key)
    return render(request, "accounts/confirm_email.html")


def password(request: Request) -> HttpResponse:
    form = forms.ChangePasswordForm(posted(request))
    if form.is_valid():
        throttle.count(request.user.username, throttle.client_address(request))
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
    page = render(request, "accounts/tokens.html", {"form": form, "secret": secret, "tokens": live, "may_revoke": True})
    return done(page) if secret else page


@require_POST
def revoke_token(request: Request, public_id: str) -> HttpResponse:
    known = Token.objects.all() if request.user.reads_everything else request.user.tokens.all()
    token = get_object_or_404(known, public_id=public_id)
    with refusals_recorded(request.user, "revoke a token"):
        tokens.revoke(request.user, token)
    messages.success(request, _("The token is revoked."))
    return redirect("tokens" if token.user == request.user else token.user)
