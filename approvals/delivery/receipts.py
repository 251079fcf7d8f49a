"""What is made of a call's result, its loss, or its late arrival. Nothing is resent on a guess."""

from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals import gate, reasons
from approvals.audit.chain import record_on
from approvals.models import Action, Delivery, locked, remainder
from approvals.notices import announcements
from approvals.policy.authority import Authority
from approvals.policy.terms import read_terms_ahead
from approvals.proposals import drafts
from approvals.reasons import Reason
from approvals.statuses import Status
from approvals.transitions import move, save
from workflows.engine import waits
from workflows.runtime import claims
from workflows.support import clock, codec, prepared, retry_after
from workflows.support.redaction import for_database, storable
from workflows.support.refusals import Invalid

Outcome = Delivery.Outcome
# The wait after each try that provably sent nothing. After the last, the action fails and can be retried by hand.
RETRY_SECONDS = (1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 600)
LONGEST_RETRY_AFTER = 3600


@dataclass(frozen=True)
class Receipt:
    outcome: str
    result: Any = None
    error: str = ""
    # For one that was not done: how long to wait at least before trying again, or None if it was refused for good.
    retry_after: float | None = None
    recipients: tuple[dict[str, str], ...] = ()
    note: str = ""
    was_made: bool = False


@prepared.query
def _locked_delivery(delivery_id: int) -> QuerySet[Delivery]:
    return Delivery.objects.select_for_update().filter(pk=delivery_id)


def receive(action: Action, delivery_id: int, receipt: Receipt) -> None:
    def read_ahead(action: Action) -> None:
        _locked_delivery.ahead(delivery_id)
        read_terms_ahead(action)
        if action.wait_id:
            waits.read_ahead(action.wait_id)

    with locked(action, read_ahead) as action:
        [delivery] = _locked_delivery(delivery_id)
        if delivery.outcome == Outcome.STARTED and action.status == Status.EXECUTING:
            _conclude(action, delivery, receipt)
        elif receipt.outcome == Outcome.UNKNOWN:
            return
        elif delivery.outcome == Outcome.UNKNOWN and action.status == Status.OUTCOME_UNKNOWN:
            _conclude(action, delivery, receipt)
        elif receipt.outcome == Outcome.DONE and delivery.outcome != Outcome.UNDONE:
            _receive_after_settling(action, delivery, receipt)


def sender_lost(action: Action) -> None:
    with locked(action) as action:
        if action.status != Status.EXECUTING or not action.lease_until or action.lease_until > clock.now():
            return
        delivery = action.deliveries.select_for_update().latest("pk")
        is_theirs = action.is_left_to_proposer
        error = _("The agent did not report in time.") if is_theirs else _("The worker stopped while sending.")
        _conclude(action, delivery, Receipt(Outcome.UNKNOWN, error=error))


def next_repeat(action: Action) -> float | None:
    """The wait before a try whose outcome is unknown may be repeated, if it may be."""
    try:
        is_safe = action.current.is_intact and drafts.model_of(action.current).is_safe_to_repeat()
    except Invalid:
        return None
    repeats = action.deliveries.filter(outcome=Outcome.REPEATED)
    return claims.wait_after(repeats.count() + 1, RETRY_SECONDS) if is_safe else None


def leave_to_people(action: Action, authority: Authority) -> None:
    """Something other than the service stops the repeats."""
    why = gettext_noop("It may or may not have been carried out, and will not be tried again by itself.")
    action.why, action.due_at = reasons.to_stored(Reason(why)), None
    action.end_lease()
    save(action)
    announcements.ask_to_settle(action, authority)


def _receive_after_settling(action: Action, delivery: Delivery, receipt: Receipt) -> None:
    """A person has already said what happened, perhaps wrongly. Marking it done stops any resend still to come."""
    if all(pk == delivery.pk for (pk,) in gate.blocking_deliveries(delivery.idempotency_key)):
        keep(delivery, receipt)
    save(action)
    why = gettext_noop("A late receipt shows that the earlier try was carried out.")
    record_on(action, None, "action.late_receipt", reason=Reason(why))


def _conclude(action: Action, delivery: Delivery, receipt: Receipt) -> None:
    if receipt.outcome == Outcome.UNKNOWN and not delivery.past_return:
        receipt = Receipt(Outcome.NOT_DONE, error=receipt.error, retry_after=0)
    if receipt.outcome == Outcome.NOT_DONE and action.deliveries.filter(outcome=Outcome.REPEATED).exists():
        # That this try did nothing says nothing of the earlier ones.
        receipt = Receipt(Outcome.UNKNOWN, error=receipt.error)
        if action.status == Status.OUTCOME_UNKNOWN:
            return
    if receipt.outcome == Outcome.DONE and remainder.waiting(receipt.recipients):
        receipt = replace(receipt, outcome=Outcome.NOT_DONE, retry_after=0)
    keep(delivery, receipt)
    if receipt.outcome == Outcome.DONE:
        move(action, Status.COMPLETED, reason=_how_it_went(action, delivery, receipt))
    elif receipt.outcome == Outcome.UNKNOWN and (wait := next_repeat(action)):
        why = gettext_noop("It may have been carried out. The service ignores duplicates, so it is sent again. %(why)s")
        move(action, Status.OUTCOME_UNKNOWN, reason=Reason(why, why=receipt.error), retry_in=wait)
    elif receipt.outcome == Outcome.UNKNOWN:
        why = gettext_noop("It may or may not have been carried out. %(why)s")
        move(action, Status.OUTCOME_UNKNOWN, reason=Reason(why, why=receipt.error))
    elif receipt.was_made:
        move(
            action, Status.FAILED, reason=Reason(gettext_noop("It answered with an error. %(why)s"), why=receipt.error)
        )
    elif receipt.retry_after is None or not (backoff := claims.wait_after(action.tries, RETRY_SECONDS)):
        move(action, Status.FAILED, reason=Reason(gettext_noop("Nothing was sent. %(why)s"), why=receipt.error))
    else:
        wait = retry_after.honoured(receipt.retry_after, backoff=backoff, longest=LONGEST_RETRY_AFTER)
        _try_again(action, delivery, receipt, wait)
        if gate.run_is_stopped(action):
            move(action, Status.CANCELLED, reason=gate.RUN_STOPPED)


def keep(delivery: Delivery, receipt: Receipt) -> None:
    try:
        delivery.result_json = codec.dumps(receipt.result)
    except codec.Unstorable:
        # The effect has happened, and an awkward result must not hide that.
        delivery.result_json = codec.dumps(repr(receipt.result))
    reported = [{name: for_database(str(text)) for name, text in entry.items()} for entry in receipt.recipients]
    delivery.recipients = reported or delivery.recipients
    delivery.outcome, delivery.error, delivery.finished_at = receipt.outcome, storable(receipt.error), clock.now()
    prepared.save(delivery, "result_json", "recipients", "outcome", "error", "finished_at")


def _try_again(action: Action, delivery: Delivery, receipt: Receipt, wait: float) -> None:
    if entries := remainder.results(action):
        prepared.write(Delivery, {"id": delivery.pk}, recipients=entries)
        why = gettext_noop("It has not reached %(missed)s yet, and will be tried again for them alone.")
        reason = Reason(why, missed=", ".join(remainder.waiting(entries)))
        move(action, Status.APPROVED, reason=reason, retry_in=wait, partly_sent=True)
    else:
        why = gettext_noop("Nothing was sent yet, and it will be tried again. %(why)s")
        move(action, Status.APPROVED, reason=Reason(why, why=receipt.error), retry_in=wait)


def _how_it_went(action: Action, delivery: Delivery, receipt: Receipt) -> str:
    if delivery.missed:
        return Reason(gettext_noop("Sent, but not to %(missed)s."), missed=", ".join(delivery.missed))
    if action.status == Status.OUTCOME_UNKNOWN:
        return Reason(gettext_noop("A late receipt shows that it was carried out."))
    return receipt.note
