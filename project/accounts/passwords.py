"""Links for choosing a password: an invitation, or a reset. A link dies when it is used, or in three days."""

from datetime import datetime

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import audit
from project.accounts import people, throttle
from project.accounts.models import User
from workflows import clock
from workflows.notices.notify import notify
from workflows.people import speaking_as
from workflows.refusals import Conflict

RESET_EVERY_SECONDS = 600


class _Keys(PasswordResetTokenGenerator):
    def _now(self) -> datetime:
        return clock.now().replace(tzinfo=None)


def link(user: User) -> str:
    return settings.COUNTERSIGN_URL + reverse("choose_password", args=[user.public_id, _Keys().make_token(user)])


def holder(public_id: str, key: str) -> User | None:
    user = User.objects.filter(public_id=public_id, is_active=True).first()
    return user if _Keys().check_token(user, key) else None


@transaction.atomic
def offer(actor: User | None, user: User, *, by_mail: bool = True) -> str | None:
    """Mail the person a link. If that can't be done, return it for the admin to pass on; it is then stored nowhere."""
    people.lock(actor)
    if not user.is_active:
        raise Conflict(_("%(name)s is deactivated. Reactivate them first.") % {"name": user})
    mailed = by_mail and _can_mail(user)
    if mailed:
        _mail(user, key=None)
    audit.record(actor, "user.password_link", user.username, mailed=mailed)
    return None if mailed else link(user)


def forgotten(name_or_email: str) -> None:
    """Says nothing of whether anyone matched, and can't be used to flood a mailbox."""
    period = int(clock.now().timestamp() // RESET_EVERY_SECONDS)
    for user in User.objects.filter(Q(username=name_or_email) | Q(email__iexact=name_or_email), is_active=True):
        if _can_mail(user):
            _mail(user, key=f"password:{period}:{user.password}:{user.last_login}:{user.email}")


@transaction.atomic
def choose(user: User, password: str) -> None:
    """This signs the person out everywhere else, and ends their links."""
    unchanged = User.objects.filter(pk=user.pk, password=user.password)
    user.set_password(password)
    if not unchanged.update(password=user.password):
        raise Conflict(_("The password has just been changed. Sign in with the new one."))
    throttle.forgive(user.username)
    audit.record(user, "user.password_changed", user.username)


def _can_mail(user: User) -> bool:
    return bool(settings.EMAIL_URL and user.email)


def _mail(user: User, key: str | None) -> None:
    with speaking_as(user):
        if user.has_usable_password():
            subject = _("Choose a new Countersign password")
            ending = _("If you did not expect this, ignore it. Your password has not changed.")
        else:
            subject = _("You are invited to Countersign")
            ending = _("Countersign runs your team's workflows, and holds every email or task for a person to approve.")
        opening = _("Your username is %(name)s. Choose a password with this link, which works once, for three days:")
        notify(user, subject, "\n\n".join([opening % {"name": user}, link(user), ending]), key=key)
