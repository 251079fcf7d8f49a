"""The pages that need no login: set-up, signing in, and choosing a password."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from project.accounts import first_admin, forms, passwords, people, throttle
from project.accounts.models import SignInRules, User
from project.accounts.sign_in import sessions
from project.accounts.views import sso
from workflows.support.refusals import NotAllowed, TooMany
from workflows.web.forms import posted


@login_not_required
@never_cache
def setup(request: HttpRequest, key: str) -> HttpResponse:
    if not first_admin.is_needed():
        messages.info(request, _("Countersign is already set up, so that link no longer works."))
        return redirect("home" if request.user.is_authenticated else "login")
    if not constant_time_compare(key, first_admin.key()):
        raise Http404
    form = forms.SetupForm(posted(request), initial={"language": get_language()})
    if form.is_valid():
        with form.showing_refusals():
            profile = dict(form.cleaned_data)
            name, password, mode = profile.pop("username"), profile.pop("password"), profile.pop("mode")
            return sessions.admit(
                request, first_admin.create(name, password, just_me=mode == "just_me", **profile), "password"
            )
    return render(request, "accounts/setup.html", {"form": form})


class SignIn(LoginView):
    template_name = "accounts/login.html"
    form_class = forms.SignInForm

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        _require_passwords()
        name = User.normalize_username(request.POST.get("username", "").strip()[:150])
        try:
            throttle.count(name, throttle.client_address(request))
        except TooMany as refusal:
            context = self.get_context_data(form=self.form_class(initial={"username": name}), refusal=refusal)
            return self.render_to_response(context, status=429, headers=refusal.headers)
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        throttle.forgive(form.get_user().username)
        return sessions.admit(self.request, form.get_user(), "password", self.get_redirect_url())

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(needs_setup=first_admin.is_needed(), **_ways_in(), **kwargs)


def _ways_in() -> dict[str, bool]:
    return {"has_sso": bool(settings.OIDC_ISSUER), "takes_passwords": SignInRules.read().takes_passwords}


def _require_passwords() -> None:
    if not SignInRules.read().takes_passwords:
        raise NotAllowed(_("Passwords are switched off here. Use single sign-on."))


@login_not_required
def forgotten(request: HttpRequest) -> HttpResponse:
    _require_passwords()
    form = forms.ForgottenForm(posted(request))
    if settings.EMAIL_URL and form.is_valid():
        passwords.forgotten(form.cleaned_data["who"])
        messages.info(request, _("If that account has an email address, a link is on its way there."))
        return redirect("login")
    return render(request, "accounts/forgotten.html", {"form": form, "can_mail": bool(settings.EMAIL_URL)})


@login_not_required
@never_cache
def choose_password(request: HttpRequest, public_id: str, key: str) -> HttpResponse:
    person = passwords.holder(public_id, key)
    if not person:
        raise NotAllowed(_("This link has been used or replaced, or has expired. Ask an admin for a new one."))
    if request.method == "POST" and "sso" in request.POST:
        return sso.leave_for_the_provider(request, invited=[public_id, key])
    if request.method == "POST":
        _require_passwords()
    is_new = not person.has_usable_password()
    form = (forms.WelcomeForm if is_new else forms.NewPasswordForm)(
        posted(request), initial={"language": get_language()}
    )
    if form.is_valid():
        profile = dict(form.cleaned_data)
        passwords.choose(person, profile.pop("password"))
        if is_new:
            people.change_own(person, **profile)
        return sessions.admit(request, person, "password")
    context = {"form": form, "person": person, "is_new": is_new, **_ways_in()}
    return render(request, "accounts/choose_password.html", context)
