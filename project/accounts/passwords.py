"""Links for choosing a password: an invitation, or a reset. A link lasts three days, unless used or replaced."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import audit
from project.accounts import letters, people, throttle
from project.accounts.links import Keys
from project.accounts.models import SignInRules, User
from workflows.notices.sender import notify
from workflows.support import clock
from workflows.support.ids import new_public_id
from workflows.support.people import speaking_as
from workflows.support.refusals import Conflict
from workflows.support.text_search import containing

RESET_EVERY = timedelta(minutes=10)


@dataclass(frozen=True)
class Unsent:
    """A link for the admin to pass on, and why. It is stored nowhere."""

    link: str
    why: str


def holder(public_id: str, key: str) -> User | None:
    user = User.objects.filter(public_id=public_id, is_active=True).first()
    return user if Keys().check_token(user, key) else None


@transaction.atomic
def new_link(actor: User | None, user: User, *, mailed: bool = False) -> str:
    people.lock(actor)
    if not user.is_active:
        raise Conflict(_("%(name)s is deactivated. Reactivate them first.") % {"name": user})
    link = _replace_link(user)
    audit.record(actor, "user.password_link", user.username, mailed=mailed)
    return link


def offer(actor: User, user: User) -> Unsent | None:
    """Mail the person a new link, if that can be done."""
    link = new_link(actor, user, mailed=_can_mail(user))
    if not user.email:
        return Unsent(link, _("They have no email address, so nothing was sent."))
    if not settings.EMAIL_URL:
        return Unsent(link, _("No mail server is set up, so nothing was sent."))
    problem = letters.send_now(user.email, *_letter(user, link))
    return Unsent(link, problem) if problem else None


def forgotten(name_or_email: str) -> None:
    """Says nothing of whether anyone matched, and can't be used to flood a mailbox."""
    likely = User.objects.filter(containing(name_or_email, "username", "email"), is_active=True)
    not_lately = Q(reset_asked_at=None) | Q(reset_asked_at__lte=clock.now() - RESET_EVERY)
    for user in likely:
        if _can_mail(user) and name_or_email.casefold() in (user.username.casefold(), user.email.casefold()):
            with transaction.atomic():
                if User.objects.filter(not_lately, pk=user.pk).update(reset_asked_at=clock.now()):
                    notify(user, *_letter(user, _replace_link(user)))


@transaction.atomic
def choose(user: User, password: str) -> None:
    """This signs the person out everywhere else, and ends their links."""
    unchanged = User.objects.filter(pk=user.pk, password=user.password)
    user.set_password(password)
    if not unchanged.update(password=user.password, reset_asked_at=None):
        raise Conflict(_("The password has just been changed. Sign in with the new one."))
    throttle.forgive(user.username)
    audit.record(user, "user.password_changed", user.username)


def _replace_link(user: User) -> str:
    user.link_salt = new_public_id()
    user.save(update_fields=["link_salt"])
    return settings.COUNTERSIGN_URL + reverse("choose_password", args=[user.public_id, Keys().make_token(user)])


def _can_mail(user: User) -> bool:
    return bool(settings.EMAIL_URL and user.email)


def _letter(user: User, link: str) -> tuple[str, str]:
    with speaking_as(user):
        if user.has_usable_password():
            subject = _("Choose a new Countersign password")
            ending = _("If you did not expect this, ignore it. Your password has not changed.")
        else:
            subject = _("You are invited to Countersign")
            ending = _("Countersign runs your team's workflows, and holds every email or task for a person to approve.")
        opening = _("Your username is %(name)s. Choose a password with this link, which works once, for three days:")
        if not SignInRules.read().takes_passwords:
            opening = _("Your username is %(name)s. Sign in with this link, which works once, for three days:")
        return subject, "\n\n".join([opening % {"name": user}, link, ending])
