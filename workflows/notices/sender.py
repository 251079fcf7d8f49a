"""Notices: durable emails from Countersign to its own users, sent at most once and never in anything's way."""

import logging
from collections.abc import Callable
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.mail import mailer
from workflows.mail.message import BREAKS, Mail, Outcome, Receipt
from workflows.notices.models import Notice
from workflows.runtime import claims, heartbeat
from workflows.runtime.jobs import SENDING
from workflows.support import clock, past, prepared
from workflows.support.ids import new_public_id
from workflows.support.markdown import to_html
from workflows.support.people import User, speaking_as
from workflows.support.redaction import storable

log = logging.getLogger(__name__)

Status = Notice.Status
RETRY_SECONDS = (5, 30, 120, 600, 1800, 3600, 4 * 3600)
_tests: list[Callable[[Notice], bool]] = []


def notify(user: User, subject: str, body: str, *, key: str | None = None, markdown: bool = False) -> None:
    """Email the user at their own address, once for each key. It joins the open transaction, if there is one."""
    if not past.current():
        queue(user, subject, body, key=key, markdown=markdown)
        SEND_NOTICE.wake(0)


def queue(
    user: User, subject: str, body: str, *, key: str | None = None, markdown: bool = False, held_about: Any = None
) -> Notice:
    """As `notify`, but left for the scheduler's next tick or, with `held_about`, until its sender lets it go."""
    notice = Notice(
        user=user,
        key=sha256((key or new_public_id()).encode(errors="replace")).hexdigest(),
        subject=BREAKS.sub(" ", storable(str(subject))).strip(),
        body=storable(str(body)),
        is_markdown=markdown,
        about=held_about,
        status=Status.HELD if held_about else Status.PENDING,
    )
    return prepared.insert(notice, if_new=True)


def only_if(is_wanted: Callable[[Notice], bool]) -> None:
    """Register a test that each notice which was held must pass, just before every try."""
    _tests.append(is_wanted)


def _due() -> QuerySet[Notice]:
    return Notice.objects.filter(status=Status.PENDING, lease_until__lte=clock.now()).select_related("user")


def _attend(notice: Notice) -> None:
    if claims.take(notice, "tries", if_same=("status", "lease_until"), lease_until=heartbeat.lease_until()):
        with speaking_as(notice.user):
            _try(notice)


@transaction.atomic
def _update(notice: Notice, **fields: object) -> bool:
    return claims.held(notice, "tries").update(**fields) == 1


def _try(notice: Notice) -> None:
    if notice.about and not all(is_wanted(notice) for is_wanted in _tests):
        _update(notice, status=Status.DROPPED)
    elif not settings.EMAIL_URL:
        _keep(notice, Status.SAVED)
    elif not notice.user.is_active:
        _keep(notice, Status.FAILED, _("This account was switched off."))
    elif not notice.user.email:
        _keep(notice, Status.FAILED, _("You have no email address. Add one in Settings."))
    else:
        with heartbeat.holding(lambda: claims.held(notice, "tries")):
            receipt = mailer.send(_letter(notice), before_data=lambda: _update(notice, status=Status.UNKNOWN))
        _record(notice, receipt)


def _record(notice: Notice, receipt: Receipt) -> None:
    detail = " ".join([receipt.detail, *receipt.refused.values()])
    if receipt.outcome == Outcome.SENT:
        _update(notice, status=Status.SENT, detail=detail)
        return
    log.warning("Notice %s was not confirmed as sent: %s", notice.public_id, detail)
    if receipt.outcome == Outcome.NOT_SENT and (wait := claims.wait_after(notice.tries, RETRY_SECONDS)):
        _update(notice, status=Status.PENDING, lease_until=clock.now() + timedelta(seconds=wait), detail=detail)
    else:
        _keep(notice, Status.UNKNOWN if receipt.outcome == Outcome.UNKNOWN else Status.FAILED, detail)


@transaction.atomic
def _keep(notice: Notice, status: str, problem: str = "") -> None:
    """End in the outbox, where its owner can still read it."""
    if _update(notice, status=status, detail=problem):
        mailer.save(_letter(notice), [notice.user], private=True, problem=problem)


def _letter(notice: Notice) -> Mail:
    return Mail(
        to=[notice.user.email] if notice.user.email else [],
        subject=notice.subject,
        body=notice.body,
        html=to_html(notice.body) if notice.is_markdown else "",
        message_id=mailer.message_id(f"notice:{notice.public_id}"),
        automatic=True,
    )


SEND_NOTICE = claims.one_at_a_time("notice", SENDING, _due, by="lease_until", attend=_attend)
