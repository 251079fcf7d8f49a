"""Telling a call that a client sent again, after losing its reply, from one that it means to make twice.

Nothing in the protocol says which it is. A call with no idempotency key is given one: a digest of the call, and a
number that rises only when the last such call is plainly behind its agent. Two that race thus get the same key.
"""

import json
from datetime import timedelta
from typing import Any

from approvals import signing
from approvals.api.schemas import Proposal
from approvals.models import OUTSIDE, Action
from approvals.review.intake import stored_key
from workflows.models import Run
from workflows.support import clock
from workflows.web.api import NewRun
from workflows.web.request import Request

A_MOMENT, A_WHILE = timedelta(minutes=2), timedelta(hours=1)
DIGITS = 9


def key_for_action(request: Request, body: Proposal) -> tuple[str, bool]:
    """And whether an action already has it."""
    stem = _stem(request, body.kind, body.payload, body.reference)
    last = _last(Action.objects.filter(workflow=OUTSIDE), stored_key(request.user, stem))
    is_same = bool(last and _may_be_reissued(last))
    return _key(stem, last, is_same), is_same


def key_for_run(request: Request, body: NewRun) -> str:
    stem = _stem(request, body.workflow, body.input, body.reference)
    last = _last(Run.objects.filter(requester=request.user), stem)
    return _key(stem, last, bool(last and clock.now() - last.created_at < A_MOMENT))


def _may_be_reissued(action: Action) -> bool:
    if action.is_open:
        return True
    if action.is_left_to_proposer and action.deliveries.exists():
        return False  # Its agent claimed it, so the reply did arrive.
    since = Action.objects.filter(workflow=OUTSIDE, requester=action.requester_id, pk__gt=action.pk)
    age = clock.now() - action.changed_at
    return age < A_MOMENT or (age < A_WHILE and not since.filter(created_at__gt=action.changed_at).exists())


def _stem(request: Request, *call: Any) -> str:
    return "mcp" + signing.digest(json.dumps([request.auth.public_id, *call], sort_keys=True))


def _last(rows: Any, stem: str) -> Any:
    return (
        rows.filter(idempotency_key__range=(stem + "0" * DIGITS, stem + "9" * DIGITS))
        .order_by("idempotency_key")
        .last()
    )


def _key(stem: str, last: Any, is_same: bool) -> str:
    number = last.idempotency_key[-DIGITS:] if last else "0"
    return f"{stem}{int(number) + (not is_same):0{DIGITS}}"
