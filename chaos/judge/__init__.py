"""The promises, each checked against the record. A check yields a sentence for every breach."""

from collections.abc import Callable, Iterator

from chaos.judge import decisions, effects, recovery, runs
from chaos.record import Record

Check = Callable[[Record], Iterator[str]]

PROMISES: dict[str, Check] = {
    "No effect without approval": effects.without_approval,
    "No effect twice": effects.twice,
    "No effect differs from what was approved": effects.differing,
    "Nothing sent after a cancel": effects.after_cancel,
    "No server holds more than its share of a sender": effects.crowding,
    "A server that asks for a rest gets it": effects.pestering,
    "No acknowledged decision lost": decisions.lost,
    "Every unknown outcome shown to a person": decisions.unknowns_hidden,
    "No receipt lost": decisions.receipts_lost,
    "The audit chain verifies": decisions.audit_broken,
    "No order started twice": runs.started_twice,
    "No committed step repeated": runs.steps_repeated,
    "No broken reply used": runs.broken_replies_used,
    "No run stuck or wrongly ended": runs.astray,
    "Recovery in time": recovery.too_slow,
}


def judge(record: Record) -> dict[str, list[str]]:
    return {promise: list(check(record)) for promise, check in PROMISES.items()}
