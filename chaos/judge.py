"""The promises, each checked against the record. A check yields a sentence for every breach."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from chaos import orders
from chaos.record import Decision, Execution, Record, slot_of

Item = TypeVar("Item")
Key = TypeVar("Key")
Check = Callable[[Record], Iterator[str]]

DONE = ("completed", "compensated")
# A worker that was frozen between its claim and its step's first line runs that step when it wakes.
WAKING_SECONDS = 10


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


def decisions_lost(record: Record) -> Iterator[str]:
    actions, received = {action["id"]: action for action in record.actions}, {one.slot for one in record.effects}
    acknowledged = [decision for decision in record.decisions if decision.answer == "acknowledged"]
    for rivals in _grouped(acknowledged, lambda one: (one.action, one.version)).values():
        if len(rivals) > 1:
            yield f"{rivals[0].slot} took {len(rivals)} decisions on one version: {[one.reason for one in rivals]}."
    for decision in record.decisions:
        history = actions.get(decision.action, {}).get("history", [])
        is_kept = any((entry["actor"], entry["reason"]) == (decision.reviewer, decision.reason) for entry in history)
        if decision.answer == ("refused" if is_kept else "acknowledged"):
            where = "is in" if is_kept else "is missing from"
            yield f"{decision.slot}: “{decision.reason}” was {decision.answer}, yet {where} the history."
        if decision.answer == "acknowledged" and decision.verb == "approve" and decision.slot not in received:
            yield f"{decision.slot} was approved and never received."


def steps_repeated(record: Record) -> Iterator[str]:
    """An execution was committed if a later step was given its stamp."""
    executions = list(record.executions)
    committed: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    for later in executions:
        for step, stamp in later.given.items():
            committed[later.order, step].setdefault(stamp, later.at)
    for run in record.runs:
        for step, stamp in (run["result"] or {}).items():
            committed[int(run["reference"]), step].setdefault(stamp, float("inf"))

    for (order, step), stamps in committed.items():
        if len(stamps) > 1:
            yield f"Order {order}: “{step}” was committed {len(stamps)} times."
    for one in executions:
        committed_by = min(committed.get((one.order, one.step), {}).values(), default=float("inf"))
        if one.at > committed_by and not _has_just_woken(record, one, committed_by):
            yield f"Order {one.order}: “{one.step}” ran again after it was committed."


def runs_astray(record: Record) -> Iterator[str]:
    runs = _grouped(record.runs, lambda run: int(run["reference"]))
    effects = _grouped(record.effects, lambda effect: effect.slot)
    actions = _grouped(record.actions, lambda action: slot_of(action["payload"]))
    rejections = {one.action for one in record.decisions if one.verb == "reject" and one.answer != "refused"}
    for order, shape in record.orders.items():
        if len(runs[order]) != 1:
            yield f"Order {order} was started once and has {len(runs[order])} runs."
            continue
        [run], slots = runs[order], orders.slots(order, shape)
        rejected = [s for s in slots if any(a["status"] == "rejected" and a["id"] in rejections for a in actions[s])]
        if run["status"] != (expected := orders.ending(shape, bool(rejected))):
            yield f"Order {order} ({shape}, run {run['id']}) is {run['status']}, not {expected}. {run['error']}".strip()
            continue
        if expected == "completed" and set(run["result"] or {}) != orders.STEPS:
            yield f"Order {order} completed without the work of {sorted(orders.STEPS - set(run['result'] or {}))}."
        for slot in slots:
            if slot not in rejected and not effects[slot]:
                yield f"Order {order} ended, and {slot} was never received."
            if any(effect.closed != (shape == "undone") for effect in effects[slot]):
                yield f"{slot} was {'not ' if shape == 'undone' else ''}undone, and its run is {expected}."


def unknowns_hidden(record: Record) -> Iterator[str]:
    """A task can be looked up. An email that was kept without a word can only be put to a person."""
    received = _grouped(record.effects, lambda effect: effect.slot)
    for effect in record.effects:
        if not effect.confirmed and "envelope" in effect.content and effect.slot not in record.shown_unknown:
            yield f"{effect.slot} was kept but never confirmed, and no reviewer was asked about it."
    for slot, actions in _grouped(record.actions, lambda action: slot_of(action["payload"])).items():
        statuses = [action["status"] for action in actions]
        if "outcome_unknown" in statuses and slot not in record.shown_unknown:
            yield f"The outcome of {slot} is unknown, and it is in no reviewer's inbox."
        elif any(status in DONE for status in statuses) != bool(received[slot]):
            yield f"{slot} is shown as {', '.join(statuses)}, and was received {len(received[slot])} times."


def audit_broken(record: Record) -> Iterator[str]:
    if record.audit_problem:
        yield record.audit_problem


PROMISES: dict[str, Check] = {
    "No effect without approval": without_approval,
    "No effect twice": twice,
    "No effect differs from what was approved": differing,
    "No acknowledged decision lost": decisions_lost,
    "No committed step repeated": steps_repeated,
    "No run stuck or wrongly ended": runs_astray,
    "Every unknown outcome shown to a person": unknowns_hidden,
    "The audit chain verifies": audit_broken,
}


def judge(record: Record) -> dict[str, list[str]]:
    return {promise: list(check(record)) for promise, check in PROMISES.items()}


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
    return _grouped(possible, lambda one: one.slot)


def _has_just_woken(record: Record, execution: Execution, committed_by: float) -> bool:
    return any(
        freeze.pid == execution.pid and freeze.start < committed_by and execution.at < freeze.end + WAKING_SECONDS
        for freeze in record.freezes
    )


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
