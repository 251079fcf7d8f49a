"""Undoing a completed action, because its run failed later. The engine retries a failure here, then asks a person."""

from collections.abc import Callable

from django.utils.translation import gettext_noop

from approvals import gate
from approvals.delivery import outside_call
from approvals.models import Action, Delivery, locked
from approvals.proposals import drafts
from approvals.reasons import Reason, translated
from approvals.statuses import Status
from approvals.transitions import move
from workflows.support import codec
from workflows.support.coroutines import call
from workflows.support.errors import PermanentError

RUN_FAILED = Reason(gettext_noop("Its run did not finish, so it is undone."))


def undo(action: Action, instead: Callable[[], object] | None = None) -> None:
    """By its kind's `compensate`, unless its step has one of its own to call `instead`."""
    with locked(action) as action:
        if action.status == Status.COMPENSATED:
            return
        if action.status != Status.COMPENSATING:
            move(action, Status.COMPENSATING, reason=RUN_FAILED)
    try:
        instead() if instead else _compensate(action)
    except Exception as error:
        _finish(action, Status.COMPENSATION_FAILED, Reason(gettext_noop("Undoing it failed: %(why)s"), why=error))
        raise
    _finish(action, Status.COMPENSATED, RUN_FAILED)


def _compensate(action: Action) -> None:
    if not action.current.is_intact:
        raise PermanentError(translated(gate.ALTERED))
    done = action.read_effect()
    result = codec.loads(done.result_json) if done else None
    call(drafts.model_of(action.current).compensate, outside_call.sending_for(action), result)


def _finish(action: Action, status: Status, reason: str) -> None:
    with locked(action) as action:
        # A worker that outlived its lease may find that another has finished the job.
        if action.status == Status.COMPENSATING:
            if status == Status.COMPENSATED:
                action.deliveries.filter(outcome=Delivery.Outcome.DONE).update(outcome=Delivery.Outcome.UNDONE)
            move(action, status, reason=reason)
