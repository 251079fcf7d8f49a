"""Aims a fault at one moment of a conversation, by holding the caller there until the fault has struck."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

# What the server does next: go on (None), drop the line, or give this reply.
Reply = str | None
DROP = "drop"


class Missed(Exception):
    """The fault had nothing to strike, so it does not count."""


@dataclass(frozen=True)
class Caller:
    port: int
    # What it is calling about, such as `17/email`, once the server can tell.
    slot: str = ""


@dataclass(eq=False)
class Trap:
    strike: Callable[[Caller], Reply]
    sprung: threading.Event = field(default_factory=threading.Event)
    error: Exception | None = None


class Traps:
    def __init__(self, stop: threading.Event) -> None:
        self.stop, self.lock = stop, threading.Lock()
        self.armed: dict[str, list[Trap]] = defaultdict(list)

    def catch(self, moment: str, strike: Callable[[Caller], Reply]) -> None:
        """Wait until a caller has reached the moment and been struck."""
        trap = Trap(strike)
        with self.lock:
            self.armed[moment].append(trap)
        while not trap.sprung.wait(0.1):
            with self.lock:
                if self.stop.is_set() and trap in self.armed[moment]:
                    self.armed[moment].remove(trap)
                    raise Missed
        if trap.error:
            raise trap.error

    def reach(self, moment: str, port: int, slot: str = "") -> Reply:
        with self.lock:
            if not self.armed[moment]:
                return None
            trap = self.armed[moment].pop(0)
        try:
            return trap.strike(Caller(port, slot))
        except Exception as error:
            trap.error = error
            return None
        finally:
            trap.sprung.set()
