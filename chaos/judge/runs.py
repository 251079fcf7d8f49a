"""What became of each order and its steps."""

from collections import defaultdict
from collections.abc import Iterator

from chaos import orders
from chaos.judge.grouping import grouped
from chaos.record import Execution, Record, slot_of

# A worker that was frozen between its claim and its step's first line runs that step when it wakes.
WAKING_SECONDS = 10


def started_twice(record: Record) -> Iterator[str]:
    for order, executions in grouped(list(record.executions), lambda one: one.order).items():
        if len(runs := {one.run for one in executions}) > 1:
            yield f"Order {order} was worked on by {len(runs)} runs."


def steps_repeated(record: Record) -> Iterator[str]:
    """An execution was committed if a later step was given its stamp."""
    executions = list(record.executions)
    committed: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    for later in executions:
        for step, stamp in later.given.items():
            committed[later.order, step].setdefault(stamp, later.at)
    for run in record.runs:
        for step, stamp in (run["result"] or {}).items():
            committed[orders.given_to(run["input"]).number, step].setdefault(stamp, float("inf"))

    for (order, step), stamps in committed.items():
        if len(stamps) > 1:
            yield f"Order {order}: “{step}” was committed {len(stamps)} times."
    for one in executions:
        committed_by = min(committed.get((one.order, one.step), {}).values(), default=float("inf"))
        if one.began > committed_by and not _has_just_woken(record, one, committed_by):
            yield f"Order {one.order}: “{one.step}” ran again after it was committed."


def broken_replies_used(record: Record) -> Iterator[str]:
    given = {(one.order, *each) for one in list(record.executions) for each in one.given.items()}
    for order, step, stamp in given:
        if stamp in record.broken_replies:
            yield f"Order {order}: “{step}” was committed with a reply that the model never finished."


def astray(record: Record) -> Iterator[str]:
    runs = grouped(record.runs, lambda run: orders.given_to(run["input"]).number)
    effects = grouped(record.effects, lambda effect: effect.slot)
    actions = grouped(record.actions, lambda action: slot_of(action["payload"]))
    rejections = {one.action for one in record.decisions if one.verb == "reject" and one.answer != "refused"}
    for number, order in record.orders.items():
        if len(runs[number]) != 1:
            yield f"Order {number} was placed once and has {len(runs[number])} runs."
            continue
        [run], slots, is_cancelled = runs[number], order.slots, record.is_cancelled(number)
        rejected = [s for s in slots if any(a["status"] == "rejected" and a["id"] in rejections for a in actions[s])]
        if run["status"] != (expected := "cancelled" if is_cancelled else order.ending(bool(rejected))):
            what = f"Order {number} ({order.shape}, run {run['id']})"
            yield f"{what} is {run['status']}, not {expected}. {run['error']}".strip()
            continue
        if expected == "failed" and orders.ON_PURPOSE not in run["error"]:
            yield f"Order {number} (run {run['id']}) was to fail, but not like this: {run['error']}"
        if expected == "completed" and (missing := order.steps - set(run["result"] or {})):
            yield f"Order {number} completed without the work of {sorted(missing)}."
        for slot in slots:
            if not (slot in rejected or is_cancelled or effects[slot]):
                yield f"Order {number} ended, and {slot} was never received."
            if any(effect.closed != (expected == "failed") for effect in effects[slot]):
                yield f"{slot} was {'not ' if expected == 'failed' else ''}undone, and its run is {expected}."


def _has_just_woken(record: Record, execution: Execution, committed_by: float) -> bool:
    return any(
        freeze.pid == execution.pid and freeze.start < committed_by and execution.began < freeze.end + WAKING_SECONDS
        for freeze in record.freezes
    )
