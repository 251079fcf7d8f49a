"""Telling requesters how their actions ended. It follows the audit trail, so no decision or receipt waits for it."""

import logging

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from approvals.models import Action, AuditEntry, Switches
from approvals.notices import announcements, batch_notices, digests
from approvals.statuses import Status
from workflows.runtime import outages
from workflows.support import prepared
from workflows.support.people import speaking_as

log = logging.getLogger(__name__)

AT_ONCE = 2000
NEWS = (Status.COMPLETED, Status.FAILED, Status.REJECTED, Status.SENT_BACK, Status.EXPIRED)


def tell() -> None:
    """Entries are numbered in the order of their commits, so none is passed over. One read twice is told once."""
    if not (entries := _after(Switches.read().told_to)):
        return
    # What the system cancelled, or kept as a draft, its run says.
    endings = [one for one in entries if one.status in NEWS or (one.status == Status.CANCELLED and one.actor)]
    actions = Action.objects.select_related("requester").in_bulk(
        {one.subject for one in endings}, field_name="public_id"
    )
    batch_notices.book_summaries({action.batch_id for action in actions.values() if action.batch_id})
    for entry in endings:
        if (action := actions.get(entry.subject)) and not action.batch_id and entry.actor != action.requester.username:
            _tell(action, entry)
    Switches.objects.update_or_create(pk=1, defaults={"told_to": entries[-1].number})


@prepared.query
def _after(number: int) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(number__gt=number).order_by("number")[:AT_ONCE]


@transaction.atomic
def _tell(action: Action, entry: AuditEntry) -> None:
    """The transaction begins outside the `try`, so that a busy database only puts the notice off."""
    try:
        with speaking_as(action.requester), transaction.atomic():
            subject = announcements.headline(action, Status(entry.status))
            lines = [entry.reason_for_reader, settings.COUNTERSIGN_URL + action.get_absolute_url()]
            digests.hold(action.requester, subject, "\n\n".join(filter(None, lines)), f"outcome:{entry.signature}")
    except Exception as error:
        if outages.is_outage(error):
            raise
        log.exception("Could not queue a notice about action %s", action.public_id)
