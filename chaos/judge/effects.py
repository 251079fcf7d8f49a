"""What the outside servers received."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from chaos.judge.grouping import grouped
from chaos.orders import number_in
from chaos.record import Decision, Record, slot_of

# Four single actions, two of batches, and a notice.
SHARE = 7
# Two senders' single actions, which may all have been on their way when a server asked for a rest.
ON_THEIR_WAY = 8
# How far Countersign's reading of the database's clock may be off.
CLOCK_SECONDS = 0.25


def without_approval(record: Record) -> Iterator[str]:
    approvals = _possible_approvals(record)
    for effect in list(record.effects):
        if not any(approval.at < effect.at for approval in approvals[effect.slot]):
            yield f"{effect.slot} was received with no approval before it."


def twice(record: Record) -> Iterator[str]:
    names = [*(effect.slot for effect in list(record.effects)), *(f"Notice {one}" for one in list(record.notices))]
    for name, times in Counter(names).items():
        if times > 1:
            yield f"{name} was received {times} times."


def differing(record: Record) -> Iterator[str]:
    approvals = _possible_approvals(record)
    for effect in list(record.effects):
        if (approved := [one.content for one in approvals[effect.slot]]) and effect.content not in approved:
            yield f"{effect.slot} arrived as {effect.content}, but what was approved is {approved}."


def after_cancel(record: Record) -> Iterator[str]:
    """A try that was under way may finish. The servers can't see when one began, so the history is asked that."""
    actions = grouped(record.actions, lambda action: slot_of(action["payload"]))
    for effect in list(record.effects):
        if effect.server == "agent" or not record.is_cancelled(order := number_in(effect.slot)):
            continue
        cancelled_at = record.cancels[order].answered_at
        tries = [
            datetime.fromisoformat(entry["at"]).timestamp() - record.epoch
            for action in actions[effect.slot]
            for entry in action["history"]
            if entry["status"] == "executing"
        ]
        if cancelled_at < record.deferred.get(effect.slot, 0) < effect.at:
            yield f"{effect.slot} was turned away after its run was cancelled, and then sent again."
        elif cancelled_at < effect.at and any(began > cancelled_at + CLOCK_SECONDS for began in tries):
            yield f"{effect.slot} was received from a try that began after its run was cancelled."


def crowding(record: Record) -> Iterator[str]:
    for lines in list(record.crowds):
        if lines > SHARE:
            yield f"A mail server that said nothing held {lines} of one sender's threads, and may hold {SHARE}."


def pestering(record: Record) -> Iterator[str]:
    for calls in list(record.calls_during_rests):
        if calls > ON_THEIR_WAY:
            yield f"The task server asked for a rest and got {calls} more calls, where {ON_THEIR_WAY} could be excused."


def _possible_approvals(record: Record) -> dict[str, list[Decision]]:
    """By slot. An approval that got no answer may count, unless another decision on that version was acknowledged."""
    decisions = list(record.decisions)
    decided = {(one.action, one.version) for one in decisions if one.answer == "acknowledged"}
    possible = [
        one
        for one in decisions
        if one.verb == "approve"
        and (one.answer == "acknowledged" or (one.answer == "unanswered" and (one.action, one.version) not in decided))
    ]
    return grouped(possible, lambda one: one.slot)
