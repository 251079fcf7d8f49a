"""What must be true for an action to start executing. It trusts signatures, and never a status."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from approvals.audit.chain import entries_of, read_transitions_ahead, transitions_of
from approvals.models import Action, AuditEntry, Delivery, Switches
from approvals.policy.authority import Authority
from approvals.policy.terms import Terms
from approvals.reasons import Reason
from approvals.statuses import OPEN, Status
from workflows.models import Run, Wait
from workflows.support import clock, prepared

ALTERED = Reason(gettext_noop("The stored action was altered outside Countersign, so it can never be sent."))
ERASED = Reason(gettext_noop("Someone's data was erased from this action, so it can never be sent."))
DRAFT_ONLY = Reason(gettext_noop("The policy now keeps this kind of action as a draft only."))
RUN_STOPPED = Reason(gettext_noop("Its run was stopped before this was sent. Nothing was sent."))
LAPSED = Reason(gettext_noop("The approval lapsed before it could be sent. Nothing was sent."))
REQUESTER_LEFT = Reason(gettext_noop("Whoever asked for this was deactivated after it was approved."))
RESTORED = Reason(gettext_noop("It was approved before the backup was restored, and may have been sent since."))


@dataclass(frozen=True)
class Objection:
    """Where the action goes instead, and why."""

    status: Status
    reason: str


def read_ahead(action: Action) -> None:
    Authority.read_ahead(action)
    Switches.read_ahead()
    blocking_deliveries.ahead(action.idempotency_key)
    read_transitions_ahead(action)
    if action.wait_id:
        _wait.ahead(action.wait_id)


def objection_to(action: Action, authority: Authority) -> Objection | None:
    """Everything but the facts, which are read with no lock held."""
    if blocking_deliveries(action.idempotency_key):
        why = gettext_noop("This was already sent, or may have been, so it was not sent again.")
        return Objection(Status.CANCELLED, Reason(why))
    if run_is_stopped(action):
        return Objection(Status.CANCELLED, RUN_STOPPED)

    moves = transitions_of(action)
    last = moves[-1] if moves else None
    if not (last and last.is_intact and last.status == action.status):
        why = gettext_noop("It was marked as approved outside Countersign, so it was not sent.")
        return Objection(Status.PENDING_APPROVAL if last and last.status in OPEN else Status.CANCELLED, Reason(why))
    if not action.current.is_intact or last.payload_hash != action.current.payload_hash:
        return Objection(Status.PENDING_APPROVAL, ALTERED)
    if forbidden := policy_objection(authority.terms):
        return Objection(Status.PENDING_APPROVAL, forbidden)

    if not (approved_at := authority.approved_at()):
        why = gettext_noop("An approval no longer counts, because the policy or a reviewer's account has changed.")
        return Objection(Status.PENDING_APPROVAL, Reason(why))
    if authority.switches.restored_at and _unconfirmed_since_restore(action, moves):
        return Objection(Status.PENDING_APPROVAL, RESTORED)
    if approved_at + authority.terms.policy.good_for <= clock.now():
        return Objection(Status.EXPIRED, LAPSED)
    if action.requester_has_left and not any(_knew_of_leaving(entry, action) for entry in moves):
        return Objection(Status.PENDING_APPROVAL, REQUESTER_LEFT)
    return None


def policy_objection(terms: Terms) -> str:
    return DRAFT_ONLY if terms.draft_only else terms.objection


def why_unwanted(action: Action) -> str:
    """Why nobody may have it sent again; empty if they may."""
    if action.erased_at:
        return ERASED
    if action.is_left_to_proposer:
        return Reason(gettext_noop("A permission is used once. The agent can ask for another."))
    if Action.objects.filter(idempotency_key=action.idempotency_key, pk__gt=action.pk).exists():
        return Reason(gettext_noop("Its run was retried, and a newer action has taken its place."))
    if run_is_stopped(action):
        return Reason(gettext_noop("Its run was stopped, undone or run again, so this cannot be sent again."))
    return ""


def run_is_stopped(action: Action) -> bool:
    run = action.run
    if not run or not action.wait_id:
        return False
    [(waiting, branch_is_stopping)] = _wait(action.wait_id)
    if waiting == Wait.Status.OPEN:
        return bool(run.ending or branch_is_stopping)
    # The run has moved on, and a reviewer is retrying the action by hand.
    if waiting == Wait.Status.CANCELLED or run.ending == Run.Status.CANCELLED or (run.ending and not run.is_over):
        return True
    return run.branches.exclude(undoes=None).exists() or run.linked.filter(is_rerun=True).exists()


def _unconfirmed_since_restore(action: Action, moves: list[AuditEntry]) -> bool:
    """By the trail's order and not by the time, since a backup may be restored on a machine with another clock."""
    restored = entries_of(action).filter(event="action.restored").last()
    approvals = (one for one in moves if one.actor and (one.status == Status.APPROVED or one.detail.get("approves")))
    return bool(restored and not any(one.number > restored.number for one in approvals))


def _knew_of_leaving(entry: AuditEntry, action: Action) -> bool:
    is_on_this_version = (entry.version or 0) >= action.current.number
    return entry.is_intact and is_on_this_version and bool(entry.detail.get("requester_has_left"))


@prepared.query
def blocking_deliveries(key: str) -> QuerySet[Delivery, tuple[int]]:
    return Delivery.objects.filter(Delivery.BLOCKING, idempotency_key=key).values_list("pk")


@prepared.query
def _wait(wait_id: int) -> QuerySet[Wait, tuple[str, bool]]:
    return Wait.objects.filter(pk=wait_id).values_list("status", "attempt__branch__stopping")
