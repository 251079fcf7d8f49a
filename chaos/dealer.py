"""Deals a round's faults, spread evenly over its runs."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import cycle, islice

from chaos.faults.scene import Deck
from chaos.judge import recovery
from chaos.plans import Plan
from chaos.record import Fault, Record
from chaos.witnesses.traps import Missed

FAULTS_AT_ONCE = 3
# Faults and runs may get ahead of each other by this share of the round. In lockstep each would mostly be waiting.
SLACK = 0.01


class Dealer:
    def __init__(self, plan: Plan, deck: Deck, record: Record, stop: threading.Event, say: Callable[[str], None]):
        self.plan, self.deck, self.record, self.stop, self.say = plan, deck, record, stop, say
        names = list(plan.only or deck)
        if unknown := set(names) - set(deck):
            raise SystemExit(f"This round has no fault called “{unknown.pop()}”. It has: {', '.join(deck)}.")
        shuffle = random.Random(plan.seed)
        # Whole decks, one after another, so that every fault is dealt before any is dealt again.
        dealt = (name for each in cycle([names]) for name in shuffle.sample(each, len(each)))
        self.to_deal = deque(enumerate(islice(dealt, plan.faults)))
        self.recovered: list[str] = []

    @property
    def is_done(self) -> bool:
        return len(self.recovered) == self.plan.faults

    @property
    def is_behind(self) -> bool:
        """Whether the runs have got ahead of the faults."""
        return len(self.record.orders) >= self._share(len(self.record.faults) + FAULTS_AT_ONCE, SLACK)

    def deal(self) -> None:
        """One at a time, each when work has flowed since the last, so that faults can't starve the runs."""
        self._wait_for_flow(since=0)
        while not self.stop.is_set():
            try:
                number, name = self.to_deal.popleft()
            except IndexError:
                return
            while len(self.record.orders) < self._share(number, -SLACK) and not self.stop.wait(0.1):
                pass
            if fault := self._strike(name):
                self._wait_for_flow(since=fault.end)
                self.recovered.append(name)

    def _strike(self, name: str) -> Fault | None:
        while not self.stop.is_set():
            if self._is_starving_a_run():
                self.stop.wait(0.5)
                continue
            try:
                self.deck[name]()
            except Missed:
                self.stop.wait(0.2)
            else:
                self.record.faults.append(fault := Fault(name))
                self.say(name)
                return fault
        return None

    def _is_starving_a_run(self) -> bool:
        """One fault after another may strike the same run. It gets the second half of its bound in peace."""
        record, (_to_flow, to_catch_up) = self.record, recovery.bounds(self.plan.lease)
        moved_at = (record.signs[order][-1] for order in list(record.orders) if order not in record.over)
        return any(time.monotonic() - at > to_catch_up / 2 for at in moved_at)

    def _wait_for_flow(self, since: float) -> None:
        while not (recovery.flowing_again(self.record, since) or self.stop.wait(0.1)):
            pass

    def _share(self, faults: int, slack: float) -> float:
        """How many runs should have been started by then."""
        return self.plan.runs * min(faults / max(self.plan.faults, 1) + slack, 1)
