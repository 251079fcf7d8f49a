"""Confirming an address that someone typed for themselves. An account's address is trusted: it counts as inside."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import AuditEntry
from project.accounts import letters, people
from project.accounts.links import Keys
from project.accounts.models import User
from workflows.support import clock
from workflows.support.refusals import Conflict, NotAllowed

# Each one is an email that nobody approved, to an address of their choosing.
MOST_CLAIMS_AN_HOUR = 5


def claim(user: User, address: str) -> str:
    """Returns what to tell them. An admin needs no confirming, since they can give anyone any address."""
    if user.is_admin or address in ("", user.email):
        people.change_own(user, email=address, unconfirmed_email="")
        return ""
    user = _note_claim(user, address)
    if not settings.EMAIL_URL:
        return _("No mail server is set up, so ask an admin to confirm %(address)s.") % {"address": address}
    link = settings.COUNTERSIGN_URL + reverse("confirm_email", args=[_Keys().make_token(user)])
    opening = _("%(name)s gave this address as theirs. If that is you, confirm it within three days:") % {"name": user}
    body = "\n\n".join([opening, link, _("If it is not, ignore this.")])
    sent = _("A link to confirm %(address)s is on its way there.") % {"address": address}
    return letters.send_now(address, _("Confirm your address for Countersign"), body) or sent


def check(user: User, key: str) -> None:
    """The link works only for the person who asked, so a stranger who opens it confirms nothing."""
    if not (user.unconfirmed_email and _Keys().check_token(user, key)):
        raise NotAllowed(_("This link has been used, has expired or is someone else's. Ask for another in Settings."))


@transaction.atomic
def confirm(user: User, key: str) -> User:
    user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    check(user, key)
    return people.change_own(user, email=user.unconfirmed_email)


@transaction.atomic
def _note_claim(user: User, address: str) -> User:
    user = people.change_own(user, unconfirmed_email=address)
    claims = AuditEntry.objects.filter(subject=user.username, event="user.email_claimed")
    if claims.filter(at__gt=clock.now() - timedelta(hours=1)).count() >= MOST_CLAIMS_AN_HOUR:
        raise Conflict(_("You have asked for too many confirmations. Try again in an hour."))
    audit.record(user, "user.email_claimed", user.username, unconfirmed_email=address)
    return user


class _Keys(Keys):
    key_salt = "countersign.confirm_email"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        return f"{user.pk} {user.session_salt} {timestamp} {user.email} {user.unconfirmed_email}"
