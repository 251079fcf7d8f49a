"""Being away, with a colleague to decide in one's place. `Authority` says what a stand-in may then do."""

from datetime import date, datetime, time, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import audit
from approvals.review import stranded
from project.accounts import people
from project.accounts.models import User
from workflows.notices.sender import notify
from workflows.support import clock
from workflows.support.people import Role, members, speaking_as
from workflows.support.refusals import Invalid

LONGEST = timedelta(days=366)


def possible_stand_ins(user: User) -> QuerySet[User]:
    """Reviewers alone, or any reviewer could give the right to approve to anyone."""
    return members().exclude(role=Role.MEMBER).exclude(pk=user.pk)


@transaction.atomic
def set_away(actor: User, user: User, last_day: date | None, stand_in: User | None) -> None:
    """For themselves, or by an admin. No day means that they are back."""
    people.lock(None if actor == user else actor)
    today = clock.now().astimezone(user.zone).date()
    if last_day and not today <= last_day <= today + LONGEST:
        raise Invalid(_("Choose a day from today to a year from now."))
    stand_in = stand_in if last_day else None
    if stand_in and not (user.is_reviewer and possible_stand_ins(user).filter(pk=stand_in.pk).exists()):
        raise Invalid(_("Only a reviewer can stand in, and only for another reviewer."))
    until = datetime.combine(last_day + timedelta(days=1), time(), user.zone) if last_day else None
    User.objects.filter(pk=user.pk).update(away_until=until, stand_in=stand_in)
    audit.record(
        actor,
        "user.away" if last_day else "user.back",
        user.username,
        until=str(last_day or ""),
        stand_in=str(stand_in or ""),
    )
    transaction.on_commit(stranded.look, robust=True)
    if stand_in:
        with speaking_as(stand_in):
            subject = _("You stand in for %(name)s until %(day)s.") % {"name": user, "day": last_day}
            notify(stand_in, subject, f"{settings.COUNTERSIGN_URL}{reverse('inbox')}")
