"""The calls to the outside service: the one that carries an action out, and those that ask whether it was."""

import logging
from dataclasses import replace
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.delivery import receipts, time_limit
from approvals.delivery.receipts import Receipt
from approvals.kinds.base import Kind, OutcomeUnknown, ReportedFailure, Sending
from approvals.models import Action, Decision, Delivery, locked
from approvals.proposals import drafts
from approvals.reasons import Reason
from approvals.statuses import Status
from approvals.transitions import move, save
from workflows.runtime import claims, outages
from workflows.support import clock, prepared
from workflows.support.coroutines import call
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.redaction import redact_reply

log = logging.getLogger(__name__)

Outcome = Delivery.Outcome
LOOK_UP_SECONDS = (5, 30, 300)


def sending_for(action: Action, approvals: list[Decision] | None = None) -> Sending:
    if approvals is None:
        approvals = list(action.current.decisions.filter(verdict=Decision.Verdict.APPROVE, void=False))
    approvers = [approval.actor for approval in approvals if approval.actor]
    return Sending(action.public_id, action.requester, approvers, action.run.public_id if action.run else "")


def deliver(action: Action, model: Kind, sending: Sending, delivery: Delivery) -> Receipt:
    """A call that overruns goes on by itself, and what it finds out is a late receipt."""
    try:
        return time_limit.within(model.call_seconds, partial(_call, action, model, sending, delivery))
    except time_limit.Overrun as silence:
        receipt = Receipt(Outcome.UNKNOWN, error=str(silence))
        outages.outlast(partial(receipts.receive, action, delivery.pk, receipt))
        return receipt


def _call(action: Action, model: Kind, sending: Sending, delivery: Delivery) -> Receipt:
    sending.pass_point_of_no_return = partial(_pass_point_of_no_return, delivery)
    try:
        receipt = Receipt(Outcome.DONE, call(model.execute, sending))
    except PermanentError as error:
        was_made = isinstance(error, ReportedFailure)
        receipt = Receipt(Outcome.NOT_DONE, error=str(error) or type(error).__name__, was_made=was_made)
    except TemporaryError as error:
        receipt = Receipt(Outcome.NOT_DONE, error=str(error), retry_after=error.retry_after or 0)
    except (Exception, SystemExit) as error:
        log.warning("Action %s ended without a clear answer: %r", action.public_id, error)
        receipt = Receipt(Outcome.UNKNOWN, error=str(error) if isinstance(error, OutcomeUnknown) else repr(error))
    masked = partial(redact_reply, asked=action.current.payload_json)
    # Only what the service said is masked: the next try leaves a recipient out by its exact name.
    reported = tuple({**entry, "detail": masked(str(entry["detail"]))} for entry in sending.recipients)
    receipt = replace(receipt, error=masked(receipt.error), recipients=reported, note=sending.note)
    # Only this thread knows the outcome. Were it dropped, a person would have to find it out.
    outages.outlast(lambda: receipts.receive(action, delivery.pk, receipt))
    return receipt


def look_up(claimed: Action) -> None:
    """Ask the service whether it happened. Not finding it proves nothing, so only a find settles the action."""
    result = None
    try:
        if claimed.current.is_intact:
            model = drafts.model_of(claimed.current)
            result = time_limit.within(model.call_seconds, partial(call, model.look_up, sending_for(claimed)))
    except Exception as error:
        log.warning("Could not look up action %s: %r", claimed.public_id, error)
    with locked(claimed) as action:
        if action.fence != claimed.fence or action.status != Status.OUTCOME_UNKNOWN:
            return
        if result is not None:
            receipts.keep(action.deliveries.latest("pk"), Receipt(Outcome.DONE, result))
            move(action, Status.COMPLETED, reason=Reason(gettext_noop("A look-up showed that it was carried out.")))
            return
        wait = claims.wait_after(action.tries + 1, LOOK_UP_SECONDS)
        action.due_at = clock.now() + timedelta(seconds=wait) if wait else None
        action.tries += 1
        action.end_lease()
        save(action)


@transaction.atomic
def _pass_point_of_no_return(delivery: Delivery) -> None:
    """The sweep closes this same row when it takes a lapsed lease, so exactly one of the two wins."""
    if not prepared.update(Delivery, {"id": delivery.pk, "outcome": Outcome.STARTED}, past_return=True):
        raise TemporaryError(_("The worker lost its lease, and stopped before sending."))
