"""A destination that keeps failing rests as one, so that a thousand actions don't each spend their tries on it.

When a rest ends, only as many calls are made as the destination has threads. An answer to any of them ends the trouble.
"""

import logging
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.lookups import In

from approvals.delivery import destinations
from approvals.delivery.receipts import Outcome, Receipt
from approvals.models import Action, Trouble
from approvals.statuses import Status
from workflows.support import clock, prepared, retry_after

log = logging.getLogger(__name__)

# So many different actions must fail in a row, since one that keeps failing may have only itself to blame.
ENOUGH = 3
REST_SECONDS = (1, 2, 4, 8, 15, 30)
LONGEST_RETRY_AFTER = 300


def resting(now: datetime) -> Q:
    """The approved actions that must wait for their destination."""
    names = Trouble.objects.filter(rests_until__gt=now).values("destination")
    return Q(In(destinations.IN_SQL, names), status=Status.APPROVED)


def note(action: Action, receipt: Receipt) -> None:
    """`action` is as it was before the call. No other row is locked with the destination's."""
    name = destinations.of(action)
    # A server that refuses a call for good, or defers one recipient, is working.
    is_failure = receipt.outcome == Outcome.UNKNOWN or (receipt.retry_after is not None and not receipt.recipients)
    if is_failure:
        _count(name, receipt.retry_after, is_first_try=action.status == Status.APPROVED and not action.tries)
    elif _troubled(name):
        with transaction.atomic():
            Trouble.objects.filter(destination=name).delete()


@prepared.query
def _troubled(name: str) -> QuerySet[Trouble, tuple[int]]:
    return Trouble.objects.filter(destination=name).values_list("pk")


@transaction.atomic
def _count(name: str, asked: float | None, *, is_first_try: bool) -> None:
    trouble, now = Trouble.objects.select_for_update().get_or_create(destination=name)[0], clock.now()
    backoff = 0
    # Calls that were under way when a rest began are part of the same failure.
    if (trouble.rests_until or now) <= now and (is_first_try or trouble.failures >= ENOUGH):
        trouble.failures += 1
        if trouble.failures >= ENOUGH:
            backoff = REST_SECONDS[min(trouble.failures - ENOUGH, len(REST_SECONDS) - 1)]
    if wait := retry_after.honoured(asked, backoff=backoff, longest=LONGEST_RETRY_AFTER):
        trouble.rests_until = max(trouble.rests_until or now, now + timedelta(seconds=wait))
        log.warning("Nothing more is sent to %s for %g seconds", name, wait)
    trouble.save()
