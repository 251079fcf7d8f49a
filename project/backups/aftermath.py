"""A backup can't know what happened after it was made. This keeps what it brings back from being acted on twice."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext_noop

from approvals import audit
from approvals.audit.chain import record_on
from approvals.models import Action, AuditEntry, Switches
from approvals.reasons import Reason
from approvals.statuses import OPEN, Status
from project.accounts.models import Token, User
from workflows.models import Run
from workflows.notices.models import Notice
from workflows.support import clock
from workflows.support.ids import new_public_id

POSSIBLY_SENT = Reason(gettext_noop("It was still open when the backup was made, and may have been sent since."))


@dataclass(frozen=True)
class Aftermath:
    open_actions: int
    # Those of them that were on their way, which the gate returns to people.
    in_flight: int
    unfinished_runs: int
    tokens: int


@transaction.atomic
def secure(made_at: str) -> Aftermath:
    open_actions = Action.objects.filter(status__in=OPEN)
    found = Aftermath(
        open_actions=open_actions.count(),
        in_flight=open_actions.filter(status__in=[Status.APPROVED, Status.EXECUTING]).count(),
        unfinished_runs=Run.objects.filter(finished_at=None).count(),
        tokens=Token.objects.filter(revoked_at=None, user__is_active=True).count(),
    )
    User.objects.update(session_salt=new_public_id(), link_salt=new_public_id())
    Notice.objects.filter(status__in=[Notice.Status.PENDING, Notice.Status.HELD]).update(status=Notice.Status.UNKNOWN)
    last_entry = AuditEntry.objects.aggregate(number=Max("number", default=0))["number"]
    Switches.objects.update_or_create(pk=1, defaults={"restored_at": clock.now(), "told_to": last_entry})

    counts: dict[str, Any] = {"open_actions": found.open_actions, "unfinished_runs": found.unfinished_runs}
    why = gettext_noop("Whatever happened after the backup was made is rolled back.")
    audit.record(None, "backup.restored", reason=Reason(why), made_at=made_at, **counts)
    for action in open_actions.order_by("pk").iterator():
        record_on(action, None, "action.restored", reason=POSSIBLY_SENT)
    return found
