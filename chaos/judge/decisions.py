"""What people decided, and what they were asked to."""

from collections.abc import Iterator

from chaos.judge.grouping import grouped
from chaos.orders import number_in
from chaos.record import Record, slot_of

DONE = ("completed", "compensated")


def lost(record: Record) -> Iterator[str]:
    actions, received = {action["id"]: action for action in record.actions}, {one.slot for one in record.effects}
    acknowledged = [decision for decision in record.decisions if decision.answer == "acknowledged"]
    for rivals in grouped(acknowledged, lambda one: (one.action, one.version)).values():
        if len(rivals) > 1:
            yield f"{rivals[0].slot} took {len(rivals)} decisions on one version: {[one.reason for one in rivals]}."
    for decision in record.decisions:
        history = actions.get(decision.action, {}).get("history", [])
        is_kept = any((entry["actor"], entry["reason"]) == (decision.reviewer, decision.reason) for entry in history)
        if decision.answer == ("refused" if is_kept else "acknowledged"):
            where = "is in" if is_kept else "is missing from"
            yield f"{decision.slot}: “{decision.reason}” was {decision.answer}, yet {where} the history."
        is_approved = decision.answer == "acknowledged" and decision.verb == "approve"
        if is_approved and decision.slot not in received and not _may_go_unused(record, decision.slot):
            yield f"{decision.slot} was approved and never received."


def unknowns_hidden(record: Record) -> Iterator[str]:
    """A task can be looked up. An email or a tool call that got no answer can only be put to a person."""
    received = grouped(record.effects, lambda effect: effect.slot)
    for effect in record.effects:
        if not effect.confirmed and effect.server != "tasks" and effect.slot not in record.shown_unknown:
            yield f"{effect.slot} was kept but never confirmed, and no reviewer was asked about it."
    for slot, actions in grouped(record.actions, lambda action: slot_of(action["payload"])).items():
        statuses = [action["status"] for action in actions]
        if "outcome_unknown" in statuses and slot not in record.shown_unknown:
            yield f"The outcome of {slot} is unknown, and it is in no reviewer's inbox."
        elif any(status in DONE for status in statuses) != bool(received[slot]):
            yield f"{slot} is shown as {', '.join(statuses)}, and was received {len(received[slot])} times."


def receipts_lost(record: Record) -> Iterator[str]:
    """A sender that lives must hold on to what a server told it, through any outage."""
    received = grouped(list(record.effects), lambda effect: effect.slot)
    for one in list(record.decisions):
        is_settled = one.verb == "settle" and one.answer == "acknowledged"
        if is_settled and any(each.at < one.at and record.is_receipt_owed(each, one.at) for each in received[one.slot]):
            yield f"{one.slot} was confirmed to a sender that lived, and yet a person had to settle it."


def audit_broken(record: Record) -> Iterator[str]:
    if record.audit_problem:
        yield record.audit_problem


def _may_go_unused(record: Record, slot: str) -> bool:
    if slot.endswith("/permission"):
        return slot in record.claims_unanswered
    return record.is_cancelled(number_in(slot))
