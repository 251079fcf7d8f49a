"""The admins' page of rules for signing in."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import Group
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.review.access import for_admins_and_auditors
from project.accounts import people
from project.accounts.models import SignInRules
from project.accounts.sign_in import provider, rules
from workflows.support.people import Role
from workflows.support.refusals import Invalid
from workflows.web.edit_form import EditForm
from workflows.web.forms import Lines, posted
from workflows.web.request import Request


def _pairs(text: str, known: dict[str, str]) -> list[tuple[str, str]]:
    """The provider's names may have "=" in them, as a directory's do."""
    found = []
    for line in filter(str.strip, text.splitlines()):
        theirs, _equals, ours = (part.strip() for part in line.replace("＝", "=").rpartition("="))
        if not theirs or ours.casefold() not in known:
            words = _("“%(line)s” must be the provider's group, then =, then one of: %(known)s.")
            raise Invalid(words % {"line": line[:200], "known": ", ".join(dict.fromkeys(known.values()))})
        found.append((theirs, known[ours.casefold()]))
    return found


class Mapping(Lines):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, max_length=20_000, widget=forms.Textarea({"rows": 3}), **options)


class RulesForm(EditForm):
    factor_required = forms.BooleanField(
        label=gettext_lazy("Reviewers and admins need a second factor"), required=False
    )
    passwords_off = forms.BooleanField(
        label=gettext_lazy("Switch passwords off"),
        help_text=gettext_lazy("If the provider fails, run “countersign users passwords on” on the server."),
        required=False,
    )
    strangers = forms.ChoiceField(
        label=gettext_lazy("People whom the provider signs in, and nobody has invited"),
        choices=SignInRules.Strangers.choices,
    )
    roles = Mapping(
        label=gettext_lazy("Roles from the provider's groups"),
        help_text=gettext_lazy(
            "One to a line, such as “it-admins = admin”. With any here, someone in none of them "
            "becomes a member at their next sign-on."
        ),
    )
    groups = Mapping(
        label=gettext_lazy("Groups from the provider's groups"),
        help_text=gettext_lazy(
            "One to a line, such as “fin-team = Finance”. Groups that are not named here are left as they are."
        ),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in [] if settings.OIDC_ISSUER else ["passwords_off", "strangers", "roles", "groups"]:
            del self.fields[name]

    def wanted(self) -> dict[str, Any]:
        changes = dict(self.changes)
        if "roles" in changes:
            names = {str(name).casefold(): role.value for role in Role for name in (role.value, role.label)}
            changes["roles"] = dict(_pairs(changes["roles"], names))
        if "groups" in changes:
            pairs = _pairs(changes["groups"], {each.name.casefold(): each.name for each in Group.objects.all()})
            changes["groups"] = {theirs: [ours for each, ours in pairs if each == theirs] for theirs, _ours in pairs}
        return changes


@for_admins_and_auditors
def page(request: Request) -> HttpResponse:
    now = SignInRules.read()
    initial = {name: getattr(now, name) for name in ("factor_required", "passwords_off", "strangers")}
    initial["roles"] = "\n".join(f"{theirs} = {ours}" for theirs, ours in now.roles.items())
    initial["groups"] = "\n".join(f"{theirs} = {ours}" for theirs, names in now.groups.items() for ours in names)
    form = RulesForm(posted(request), initial=initial)
    if form.is_valid():
        with form.showing_refusals():
            rules.change(request.user, **form.wanted())
            messages.success(request, _("Your settings are saved."))
            return redirect("sign_in_rules")
    active = people.everyone().filter(is_active=True)
    context = {
        "form": form,
        "issuer": settings.OIDC_ISSUER,
        "return_address": provider.return_address(),
        "without_a_factor": active.filter(role__in=[Role.REVIEWER, Role.ADMIN], factors=None).order_by("username")[:30],
        "unconnected": active.exclude(identities__issuer=settings.OIDC_ISSUER).order_by("username")[:30],
    }
    return render(request, "accounts/sign_in_rules.html", context, status=form.status)
