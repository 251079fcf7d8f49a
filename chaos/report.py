"""A round's record and verdict, in words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from statistics import median

from chaos.judge import recovery
from chaos.record import Record

BREACHES_SHOWN = 10


def summary(record: Record) -> str:
    ways = Counter(order.way for order in record.orders.values())
    servers, answers = Counter(one.server for one in record.effects), Counter(one.answer for one in record.decisions)
    counts = {
        "runs": len(record.orders),
        "of them by webhook": ways["webhook"],
        "by mail": ways["mailbox"],
        "cancelled": sum(map(record.is_cancelled, record.cancels)),
        "faults": len(record.faults),
        "step executions": len(record.executions),
        "emails": servers["mail"],
        "tasks": servers["tasks"],
        "tool calls": servers["tools"],
        "permissions used": servers["agent"],
        "decisions acknowledged": answers["acknowledged"],
        "refused": answers["refused"],
        "unanswered": answers["unanswered"],
        "unknown outcomes shown": len(record.shown_unknown),
    }
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def recoveries(record: Record) -> Iterator[str]:
    measures = {
        "Work flowed again": recovery.seconds_to_flow(record),
        "Every open run had moved": [seconds for seconds, _order in recovery.seconds_to_catch_up(record)],
    }
    for (what, times), bound in zip(measures.items(), recovery.bounds(record.lease), strict=True):
        if times:
            worst = f"{max(times):.1f} s (“{record.faults[times.index(max(times))].name}”)"
            yield f"{what} after a median of {median(times):.1f} s, and at worst {worst}. The bound is {bound:g} s."


def verdict(breaches_by_promise: dict[str, list[str]]) -> Iterator[str]:
    for promise, breaches in breaches_by_promise.items():
        yield f"  BROKEN  {promise} ({len(breaches)})" if breaches else f"  held    {promise}"
        yield from (f"            {breach}" for breach in breaches[:BREACHES_SHOWN])


def save(record: Record, file: Path) -> None:
    """A line for each thing that was seen, to be searched."""
    with file.open("w") as lines:
        for part in fields(record):
            value = getattr(record, part.name)
            items = value.items() if isinstance(value, dict) else value if isinstance(value, list | set) else [value]
            lines.writelines(f"{part.name} {item!r}\n" for item in list(items))
