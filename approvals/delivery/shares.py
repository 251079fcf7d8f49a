"""How many of a sender's threads each destination may hold, so that one which never answers can't hold them all."""

import threading
from collections import Counter
from dataclasses import dataclass

THREADS = 24


@dataclass(frozen=True)
class Lane:
    """A destination has one for single actions and one for batches, so the first never wait behind the second."""

    destination: str
    of_batches: bool

    @property
    def width(self) -> int:
        return 2 if self.of_batches else 4


class Shares:
    """A lane can always have one thread. It gets more only while two thirds of the sender's are free."""

    def __init__(self, threads: int = THREADS) -> None:
        self.threads = threads
        self._held, self._turned_away = Counter[Lane](), Counter[Lane]()
        self._lock = threading.Lock()

    def take(self, lane: Lane) -> bool:
        with self._lock:
            held = self._held[lane]
            if held and (held >= lane.width or self._held.total() >= self.threads // 3):
                self._turned_away[lane] = min(self._turned_away[lane] + 1, lane.width)
                return False
            self._held[lane] += 1
            return True

    def give_back(self, lane: Lane) -> bool:
        """True if work was turned away meanwhile, which the caller should now look for."""
        with self._lock:
            self._held[lane] -= 1
            is_wanted = self._turned_away[lane] > 0
            self._turned_away[lane] -= is_wanted
            return is_wanted
