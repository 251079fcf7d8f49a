"""A newcomer's way to their first approved action. It leaves Home once they have proposed one, or after a week."""

from dataclasses import dataclass
from datetime import timedelta

from django.urls import reverse
from django.utils.translation import gettext as _

from project.accounts.models import User
from workflows.models import Run
from workflows.support import clock

NEW_FOR = timedelta(days=7)


@dataclass(frozen=True)
class FirstStep:
    label: str
    hint: str
    url: str
    is_done: bool


def first_steps(user: User, brief: Run | None) -> list[FirstStep]:
    if user.is_auditor or clock.now() - user.date_joined > NEW_FOR or user.actions.exists():
        return []
    email = reverse("email_result", args=[brief.public_id]) if brief else ""
    return [
        FirstStep(_("Add todos"), _("Your brief puts them in order."), reverse("todos"), user.todos.exists()),
        FirstStep(_("Set your city"), _("It brings the weather."), reverse("settings"), bool(user.city)),
        FirstStep(_("Run your brief"), _("Each step appears as it happens."), "", bool(brief)),
        FirstStep(_("Email it to someone"), _("It waits in the inbox until it is approved."), email, False),
    ]
