"""Appending to the chain, and reading it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet

from approvals import signing
from approvals.models import Action, AuditEntry, AuditHead
from approvals.reasons import Reason, reason_of
from workflows.support import clock, prepared
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Refused

BATCH = 2000


def record(
    actor: User | None, event: str, subject: str = "", *, reason: str = "", rule: str = "", **detail: Any
) -> AuditEntry:
    """Record a change in the transaction that makes it, after taking any other lock. No actor means the system."""
    return _append(AuditEntry(event=event, subject=storable(subject)[:300]), actor, reason, rule, detail)


def record_on(
    action: Action,
    actor: User | None,
    event: str,
    *,
    status: str = "",
    reason: str = "",
    rule: str = "",
    **detail: Any,
) -> AuditEntry:
    entry = AuditEntry(
        event=event,
        subject=action.public_id,
        status=status,
        version=action.version,
        payload_hash=action.current.payload_hash,
    )
    return _append(entry, actor, reason, rule, detail)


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


def in_order(entries: QuerySet[AuditEntry]) -> Iterator[AuditEntry]:
    """A batch at a time, so that the trail's length doesn't matter."""
    entries = entries.order_by("number")
    batch = list(entries[:BATCH])
    while batch:
        yield from batch
        batch = list(entries.filter(number__gt=batch[-1].number)[:BATCH])


def entries_of(action: Action) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(subject=action.public_id, event__startswith="action.").order_by("number")


def transitions_of(action: Action) -> list[AuditEntry]:
    return _transitions(action.public_id)


def read_transitions_ahead(action: Action) -> None:
    _transitions.ahead(action.public_id)


def expect_entry() -> None:
    """Have the chain's head locked along with the next statement. An entry must follow."""
    _head.ahead()


@prepared.query
def _transitions(public_id: str) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(subject=public_id).exclude(status="").order_by("number")


def _append(entry: AuditEntry, actor: User | None, reason: str, rule: str, detail: dict[str, Any]) -> AuditEntry:
    entry.actor = actor.username if actor else ""
    entry.reason, entry.rule = storable(str(reason)), storable(rule)[:400]
    entry.detail_json = signing.to_text({**detail, "wording": reason.recipe} if isinstance(reason, Reason) else detail)
    with transaction.atomic(savepoint=False):
        head = _locked_head()
        if head.is_intact:
            entry.number, entry.previous = head.number + 1, head.last
        else:
            # Signing on from a forged head would hide a cut-off tail. This link never verifies, so the break stays.
            entry.number, entry.previous = _highest_number() + 1, "broken"
        entry.at = clock.now()
        entry.signature = entry.expected_signature()
        prepared.insert(entry, later=True)
        head.number, head.last = entry.number, entry.signature
        head.signature = head.expected_signature()
        prepared.save(head, "number", "last", "signature")
    return entry


def _locked_head() -> AuditHead:
    for head in _head():
        return head
    signature = "" if _highest_number() else AuditHead().expected_signature()
    AuditHead.objects.bulk_create([AuditHead(pk=1, signature=signature)], ignore_conflicts=True)
    return _head()[0]


@prepared.query
def _head() -> QuerySet[AuditHead]:
    return AuditHead.objects.select_for_update().filter(pk=1)


def _highest_number() -> int:
    return AuditEntry.objects.aggregate(highest=Max("number"))["highest"] or 0
