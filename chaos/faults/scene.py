"""What faults have to work with."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from chaos.installation import Installation
from chaos.people.requester import Requester
from chaos.record import Record
from chaos.witnesses import Witnesses
from chaos.witnesses.traps import Caller, Reply

Deck = dict[str, Callable[[], None]]


@dataclass
class Scene:
    target: Installation
    witnesses: Witnesses
    requester: Requester
    record: Record
    dice: random.Random
    _locks: dict[str, threading.Lock] = field(default_factory=dict)

    @contextmanager
    def alone_with(self, thing: str) -> Iterator[None]:
        with self._locks.setdefault(thing, threading.Lock()):
            yield

    def catch(self, moment: str, strike: Callable[[Caller], Reply]) -> None:
        self.witnesses.traps.catch(moment, strike)

    def do_at(self, moment: str, deed: Callable[[], None]) -> None:
        """With no moment, now."""
        self.catch(moment, lambda caller: deed()) if moment else deed()

    def pause(self, seconds: float) -> None:
        self.witnesses.traps.stop.wait(seconds)

    def pause_up_to(self, leases: float) -> None:
        self.pause(self.dice.uniform(0, leases * self.record.lease))

    def outlast_lease(self) -> None:
        """For long enough that others take the work over, and get further with it."""
        self.pause(self.record.lease * self.dice.uniform(1.5, 2.5))
