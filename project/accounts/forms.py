from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm, UsernameField
from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from project.accounts.models import User
from project.accounts.tokens import LONGEST_NAME
from workflows.support.people import Notices, Role
from workflows.web.edit_form import EditForm
from workflows.web.forms import Form, zones
from workflows.web.scopes import SCOPE_MEANINGS

ROLES = {
    Role.MEMBER: _("Member: runs workflows, and sees their own"),
    Role.REVIEWER: _("Reviewer: also approves and rejects actions"),
    Role.ADMIN: _("Admin: also sees everything, and manages people and policy"),
    Role.AUDITOR: _("Auditor: reads everything and changes nothing"),
}


def _username() -> forms.Field:
    return UsernameField(label=_("Username"), max_length=150, validators=[User.username_validator])


def _email(help_text: Any = "") -> forms.Field:
    return forms.EmailField(label=_("Email"), max_length=254, required=False, help_text=help_text)


def _new_password(label: Any) -> forms.Field:
    return forms.CharField(
        label=label,
        strip=False,
        max_length=1024,
        validators=[validate_password],
        help_text=_("At least 8 characters. A few unrelated words make a good one."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


def _time_zone(*, guessed: bool = False) -> forms.Field:
    return forms.ChoiceField(
        label=_("Time zone"), choices=zones, initial="UTC", widget=forms.Select({"data-guess-zone": guessed})
    )


class SetupForm(Form):
    username = _username()
    password = _new_password(_("Password"))
    email = _email(_("Optional. Notices and password resets go here."))
    language = forms.ChoiceField(label=_("Language"), choices=settings.LANGUAGES)
    time_zone = _time_zone(guessed=True)
    mode = forms.ChoiceField(
        label=_("Who will use it?"),
        choices=[
            ("just_me", _("Just me: I approve my own actions")),
            ("team", _("A team: nobody approves their own actions")),
        ],
        help_text=_("You can change this later, on the Policy page."),
        widget=forms.RadioSelect,
    )


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _("That username and password don't match. Capital letters matter in both."),
    }


class ForgottenForm(Form):
    who = forms.CharField(label=_("Username or email"), max_length=254)


class NewPasswordForm(Form):
    password = _new_password(_("New password"))


class WelcomeForm(Form):
    password = _new_password(_("Password"))
    language = forms.ChoiceField(label=_("Language"), choices=settings.LANGUAGES)
    time_zone = _time_zone(guessed=True)


class ChangePasswordForm(Form):
    current = forms.CharField(
        label=_("Current password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    password = _new_password(_("New password"))


class ProfileForm(EditForm):
    language = forms.ChoiceField(label=_("Language"), choices=settings.LANGUAGES)
    time_zone = _time_zone()
    city = forms.CharField(
        label=_("City"),
        max_length=100,
        required=False,
        help_text=_("For the weather in your brief. It is sent to the weather service; leave it empty for no weather."),
    )
    email = _email(_("Notices and password resets go here, once it is confirmed."))
    notice_times = forms.ChoiceField(
        label=_("Email me about actions"),
        choices=Notices.choices,
        required=False,
        help_text=_("What waits for you, and how what you asked for ended. A burst always comes as one digest."),
    )

    def clean_notice_times(self) -> str:
        return str(self.cleaned_data["notice_times"] or self.initial["notice_times"])


class StandingForm(Form):
    email = _email()
    role = forms.ChoiceField(label=_("Role"), choices=ROLES, initial=Role.MEMBER, widget=forms.RadioSelect)
    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("name"), label=_("Groups"), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not Group.objects.exists():
            del self.fields["groups"]


class PersonForm(EditForm, StandingForm):
    reason = forms.CharField(label=_("Why the change? (optional)"), required=False, max_length=1000)


class InvitationForm(StandingForm):
    username = _username()
    field_order = ["username"]


class GroupForm(Form):
    name = forms.CharField(label=_("New group"), max_length=150)


def token_days() -> forms.Field:
    choices = [
        ("", _("Never")),
        (7, _("In a week")),
        (30, _("In 30 days")),
        (90, _("In 90 days")),
        (365, _("In a year")),
    ]
    return forms.TypedChoiceField(label=_("It expires"), choices=choices, coerce=int, empty_value=None, required=False)


class TokenForm(Form):
    name = forms.CharField(label=_("Name"), max_length=LONGEST_NAME, help_text=_("What will use it."))
    scopes = forms.MultipleChoiceField(
        label=_("It may"),
        choices=SCOPE_MEANINGS,
        initial=["read", "propose"],
        help_text=_("A token acts as you, and can never do more than your role allows."),
        widget=forms.CheckboxSelectMultiple,
    )
    days = token_days()
