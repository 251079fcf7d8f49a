"""How long it took, from the end of each fault, until work flowed again, and until no run was left behind."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from chaos.record import Decision, Effect, Execution, Record

Event = TypeVar("Event", Decision, Effect, Execution)

AT = attrgetter("at")


def bounds(lease: float) -> tuple[float, float]:
    """The most seconds for each. Two other faults may run their course meanwhile, each of up to 2.5 leases."""
    return 35 + 5 * lease, 65 + 5 * lease


def flowing_again(record: Record, since: float) -> float | None:
    """When a step had been given a result made since then, and a server had received something approved since then."""
    stepped, sent = next(_steps_on(record, since), None), next(_sends(record, since), None)
    return None if stepped is None or sent is None else max(stepped, sent)


def seconds_to_flow(record: Record) -> list[float]:
    """For each fault. Where it has not yet, the seconds so far."""
    return [(flowing_again(record, one.end) or record.watched_until) - one.end for one in list(record.faults)]


def seconds_to_catch_up(record: Record) -> list[tuple[float, int]]:
    """For each fault: until every order that was open at its end had moved again, and the order that was last."""
    ends = [fault.end for fault in list(record.faults)]
    slowest = [(0.0, 0)] * len(ends)
    for order in list(record.orders):
        last = record.over.get(order, record.watched_until)
        for before, after in pairwise([*sorted(at for at in record.signs[order] if at < last), last]):
            for index in range(bisect_left(ends, before), bisect_left(ends, after)):
                slowest[index] = max(slowest[index], (after - ends[index], order))
    return slowest


def too_slow(record: Record) -> Iterator[str]:
    to_flow, to_catch_up = bounds(record.lease)
    for fault, flow, (wait, order) in zip(
        record.faults, seconds_to_flow(record), seconds_to_catch_up(record), strict=False
    ):
        if flow > to_flow:
            yield f"After “{fault.name}” no work flowed for {flow:.0f} s, and the bound is {to_flow:g}."
        elif wait > to_catch_up:
            yield f"After “{fault.name}” order {order} stood still for {wait:.0f} s, and the bound is {to_catch_up:g}."


def _steps_on(record: Record, since: float) -> Iterator[float]:
    fresh = set[str]()
    for execution in _after(record.executions, since):
        if not fresh.isdisjoint(execution.given.values()):
            yield execution.at
        fresh.add(execution.stamp)


def _sends(record: Record, since: float) -> Iterator[float]:
    fresh = set[str]()
    for event in heapq.merge(_after(record.decisions, since), _after(record.effects, since), key=AT):
        if isinstance(event, Decision):
            if event.verb == "approve" and event.answer != "refused":
                fresh.add(event.slot)
        elif isinstance(event, Effect) and event.slot in fresh and event.server != "agent":
            yield event.at


def _after(events: list[Event], since: float) -> Iterator[Event]:
    return (events[index] for index in range(bisect_left(events, since, key=AT), len(events)))
