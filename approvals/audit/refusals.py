from collections.abc import Iterator
from contextlib import contextmanager

from approvals.audit.chain import record, record_on
from approvals.models import Action
from approvals.reasons import reason_of
from workflows.support.people import User
from workflows.support.refusals import Refused


@contextmanager
def refusals_recorded(user: User, attempt: str, action: Action | None = None) -> Iterator[None]:
    """Goes around the transaction, so that the entry survives the rollback. Nesting records a refusal once."""
    try:
        yield
    except Refused as refusal:
        record_refusal(refusal, user, attempt, action)
        raise


def record_refusal(refusal: Refused, user: User, attempt: str, action: Action | None) -> None:
    if vars(refusal).get("recorded"):
        return
    vars(refusal)["recorded"] = True
    if action:
        stored = Action.objects.get(pk=action.pk)
        record_on(stored, user, "action.refused", reason=reason_of(refusal), attempt=attempt)
    else:
        record(user, "attempt.refused", reason=reason_of(refusal), attempt=attempt)
