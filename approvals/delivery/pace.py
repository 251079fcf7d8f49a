"""Keeping to the rate that an admin gave for the mail server. A single email takes the next turn before any batch."""

import time
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from approvals.models import Action, Switches
from approvals.statuses import Status
from workflows.support import clock

# A turn this near is waited for, since the sweep would come back for it too late.
NEAR = timedelta(seconds=1)


def applies(switches: Switches) -> bool:
    return bool(switches.mail_rate and settings.EMAIL_URL)


def waiting(switches: Switches, *, of_batches: bool) -> Q:
    """The actions that must wait for now."""
    if not applies(switches):
        return Q(pk__in=[])
    now = clock.now()
    is_far = bool(switches.next_mail_at and switches.next_mail_at - now > NEAR)
    single = Action.objects.filter(kind="email", status=Status.APPROVED, batch=None, due_at__lte=now, lease_until=None)
    return Q(kind="email", status=Status.APPROVED) if is_far or (of_batches and single.exists()) else Q(pk__in=[])


def take_turn(action: Action) -> bool:
    """False if another sender was quicker."""
    if action.kind != "email" or not applies(Switches.read()):
        return True
    with transaction.atomic():
        switches, now = Switches.locked(), clock.now()
        turn = max(switches.next_mail_at or now, now)
        if turn - now > NEAR:
            return False
        switches.next_mail_at = turn + timedelta(minutes=1) / max(switches.mail_rate, 1)
        switches.save(update_fields=["next_mail_at"])
    time.sleep((turn - now).total_seconds())
    return True
