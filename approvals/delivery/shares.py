"""How many of a sender's threads each destination may hold, so that one which never answers can't hold them all."""

import threading
from collections import Counter
from dataclasses import dataclass

THREADS = 24


@dataclass(frozen=True)
class Lane:
    """A destination has one for batches, and one for each workflow's single actions.

    So those never wait behind a batch, nor behind another workflow whose facts are slow to read.
    """

    destination: str
    # None for batches.
    workflow: str | None

    @property
    def of_batches(self) -> bool:
        return self.workflow is None

    @property
    def width(self) -> int:
        return 2 if self.of_batches else 4


class Shares:
    """A lane gets more than one thread only while two thirds of the sender's are free.

    A destination's single actions never have more than a third between them.
    """

    def __init__(self, threads: int = THREADS) -> None:
        self._third = max(threads // 3, 1)
        self._held, self._turned_away = Counter[Lane](), Counter[Lane]()
        self._lock = threading.Lock()

    def take(self, lane: Lane) -> bool:
        with self._lock:
            held = self._held[lane]
            if (held and (held >= lane.width or self._held.total() >= self._third)) or self._is_crowded(lane):
                self._turned_away[lane] = min(self._turned_away[lane] + 1, lane.width)
                return False
            self._held[lane] += 1
            return True

    def _is_crowded(self, lane: Lane) -> bool:
        beside = (one for one in self._held if one.destination == lane.destination and not one.of_batches)
        return not lane.of_batches and sum(self._held[one] for one in beside) >= self._third

    def give_back(self, lane: Lane) -> bool:
        """True if work was turned away meanwhile, which the caller should now look for."""
        with self._lock:
            self._held[lane] -= 1
            is_wanted = self._turned_away[lane] > 0
            self._turned_away[lane] -= is_wanted
            return is_wanted
