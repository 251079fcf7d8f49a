"""Roles, and acting in a person's language and time zone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django.contrib.auth import get_user_model
from django.db import models
from django.utils import timezone, translation
from django.utils.translation import gettext_lazy as _

from workflows.support.refusals import Invalid, NotAllowed

if TYPE_CHECKING:
    # The installation's own user model, which django-stubs finds through AUTH_USER_MODEL.
    from django.contrib.auth.models import _User as User
else:
    User = Any


class Role(models.TextChoices):
    MEMBER = "member", _("Member")
    REVIEWER = "reviewer", _("Reviewer")
    ADMIN = "admin", _("Admin")
    AUDITOR = "auditor", _("Auditor")


# How someone signed in is these words, joined by "+": the first factor, any second, and AFRESH if that was just given.
AFRESH = "afresh"
WAYS_IN = {
    "password": _("password"),
    "sso": _("single sign-on"),
    "token": _("API token"),
    "passkey": _("passkey"),
    "authenticator": _("authenticator code"),
    "recovery": _("recovery code"),
    AFRESH: _("confirmed just before"),
}


class Notices(models.TextChoices):
    """When a person hears of actions."""

    AT_ONCE = "at_once", _("At once")
    HOURLY = "hourly", _("Once an hour")
    DAILY = "daily", _("Once a day, at 08:00")
    NEVER = "never", _("Never")


LADDER = [Role.MEMBER, Role.REVIEWER, Role.ADMIN]


# No person can have this name, since a username holds no space.
COMMAND_LINE = "command line"


def command_line_user() -> User:
    """The requester of runs that a command starts for nobody in particular. It can never sign in."""
    return get_user_model().objects.get_or_create(username=COMMAND_LINE, defaults={"is_active": False})[0]


def requester_named(name: str | None) -> User:
    """For a command's `--user`."""
    if user := get_user_model().objects.filter(username=name).first() if name else command_line_user():
        return user
    raise Invalid(f"There is no user called “{name}”. Add one with `users add`.")


def members() -> models.QuerySet[User]:
    """Whoever can be given work: an auditor changes nothing, so could not even tick a task off."""
    return get_user_model().objects.filter(is_active=True, role__in=LADDER).order_by("username")


def admins() -> models.QuerySet[User]:
    return get_user_model().objects.filter(is_active=True, role=Role.ADMIN)


def has_role(user: User, role: str) -> bool:
    """Each role on the ladder includes the ones before it. An auditor stands outside it."""
    return (user.is_active or user.username == COMMAND_LINE) and user.role in LADDER[LADDER.index(Role(role)) :]


def require_role(user: User, role: str) -> None:
    """Refuse anyone below the role. Requiring `member` is how a change refuses auditors."""
    if user.is_auditor:
        raise NotAllowed(_("Auditors can read everything and change nothing."))
    if not has_role(user, role):
        raise NotAllowed(_("This needs the %(role)s role. An admin can give it to you.") % {"role": Role(role).label})


@contextmanager
def speaking_as(user: User) -> Iterator[None]:
    with translation.override(user.language), timezone.override(user.zone):
        yield
