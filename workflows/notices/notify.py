"""Notices: durable emails from Countersign to its own users, sent at most once and never in anything's way."""

import logging
import threading
from datetime import datetime, timedelta
from hashlib import sha256

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.mail import mailer
from workflows.mail.message import BREAKS, Mail, Outcome, Receipt
from workflows.notices.models import Notice
from workflows.runtime import heartbeat
from workflows.runtime.jobs import SENDING, Job
from workflows.support import clock, prepared
from workflows.support.ids import new_public_id
from workflows.support.markdown import to_html
from workflows.support.people import User, speaking_as
from workflows.support.redaction import storable

log = logging.getLogger(__name__)

Status = Notice.Status
RETRY_SECONDS = (5, 30, 120, 600, 1800, 3600, 4 * 3600)
# A silent mail server must not let notices take every sending thread from approved actions.
_turn = threading.Lock()


def notify(user: User, subject: str, body: str, *, key: str | None = None, markdown: bool = False) -> None:
    """Email the user at their own address, once for each key. It joins the open transaction, if there is one."""
    queue(user, subject, body, key=key, markdown=markdown)
    SEND_NOTICE.wake(0)


def queue(user: User, subject: str, body: str, *, key: str | None = None, markdown: bool = False) -> None:
    """As `notify`, but left for the scheduler's next tick, so that it takes nothing from the work in hand."""
    notice = Notice(
        user=user,
        key=sha256((key or new_public_id()).encode(errors="replace")).hexdigest(),
        subject=BREAKS.sub(" ", storable(str(subject))).strip(),
        body=storable(str(body)),
        is_markdown=markdown,
    )
    prepared.insert(notice, if_new=True)


def _claimable() -> QuerySet[Notice]:
    return Notice.objects.filter(status=Status.PENDING, lease_until__lte=clock.now()).order_by("lease_until")


def _due() -> list[tuple[int, datetime]]:
    """One is enough: whoever is woken sends them all."""
    return list(_claimable().values_list("pk", "lease_until")[:1])


def _send_due(_woken_for: int) -> None:
    if not _turn.acquire(blocking=False):
        return
    try:
        while not heartbeat.stopping.is_set() and (notice := _claimable().select_related("user").first()):
            if _claim(notice):
                with speaking_as(notice.user):
                    _try(notice)
    finally:
        _turn.release()


def _claim(notice: Notice) -> bool:
    unclaimed = _claimable().filter(pk=notice.pk, tries=notice.tries)
    notice.tries += 1
    with transaction.atomic():
        return unclaimed.update(tries=notice.tries, lease_until=heartbeat.lease_until()) == 1


def _held(notice: Notice) -> QuerySet[Notice]:
    return Notice.objects.filter(pk=notice.pk, tries=notice.tries)


@transaction.atomic
def _update(notice: Notice, **fields: object) -> bool:
    return _held(notice).update(**fields) == 1


def _try(notice: Notice) -> None:
    if not settings.EMAIL_URL:
        _keep(notice, Status.SAVED)
    elif not notice.user.is_active:
        _keep(notice, Status.FAILED, _("This account was switched off."))
    elif not notice.user.email:
        _keep(notice, Status.FAILED, _("You have no email address. Add one in Settings."))
    else:
        with heartbeat.holding(lambda: _held(notice)):
            receipt = mailer.send(_letter(notice), before_data=lambda: _update(notice, status=Status.UNKNOWN))
        _record(notice, receipt)


def _record(notice: Notice, receipt: Receipt) -> None:
    detail = " ".join([receipt.detail, *receipt.refused.values()])
    if receipt.outcome == Outcome.SENT:
        _update(notice, status=Status.SENT, detail=detail)
        return
    log.warning("Notice %s was not confirmed as sent: %s", notice.public_id, detail)
    if receipt.outcome == Outcome.NOT_SENT and notice.tries <= len(RETRY_SECONDS):
        again = clock.now() + timedelta(seconds=RETRY_SECONDS[notice.tries - 1])
        _update(notice, status=Status.PENDING, lease_until=again, detail=detail)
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


SEND_NOTICE = Job("notice", SENDING, _send_due, _due)
