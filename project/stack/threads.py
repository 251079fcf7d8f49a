"""A worker's threads, which go first to work that is put ahead, and then to the next message."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from workflows.engine.branches import DRIVE
from workflows.engine.turns import Turn

# A thread's first job opens a connection, which costs as much as ten quick jobs. So past the first few threads, a
# message waits this long for one that has worked before.
AT_ONCE, WARM_SECONDS = 4, 0.02


class Threads:
    """A quarter as many again are spare, so that someone's first steps need not wait for another's slow ones to end.

    The thread that worked last works next: its database connection is warm, and the others need never open one.
    """

    def __init__(self, limit: int, run: Callable[[str, int], object]) -> None:
        self.limit, self.spare, self.run = limit, limit // 4, run
        self.busy, self._warm = 0, AT_ONCE
        # Set when a branch that went ahead has ended, which has probably made more of its run due.
        self.has_news = threading.Event()
        self._free = [ThreadPoolExecutor(max_workers=1) for _ in range(limit + self.spare)]
        self._ahead: Sequence[Turn] = ()
        self._in_hand: set[tuple[str, int]] = set()
        self._changed = threading.Condition()

    def start(self, job: str, row_id: int) -> None:
        """Wait for a thread that nothing ahead wants, and begin a message's job on it."""
        with self._changed:
            self._changed.wait_for(lambda: self.busy < self._warm, WARM_SECONDS)
            self._changed.wait_for(lambda: self.busy < self.limit)
            self._begin(partial(self.run, job, row_id))

    def put_ahead(self, turns: Sequence[Turn]) -> None:
        """Start as many as there is room for. The rest take the place of any that were waiting."""
        with self._changed:
            waiting = []
            for turn in turns:
                if (turn.job, turn.row_id) in self._in_hand:
                    continue
                if self.busy < self.limit + self.spare * turn.may_use_spare:
                    self._in_hand.add((turn.job, turn.row_id))
                    self._begin(partial(self._go_ahead, turn.job, turn.row_id))
                else:
                    waiting.append(turn)
            self._ahead = waiting

    def _begin(self, work: Callable[[], object]) -> None:
        self.busy += 1
        self._warm = max(self._warm, self.busy)
        thread = self._free.pop()
        thread.submit(self._work_on, thread, work)

    def _work_on(self, thread: ThreadPoolExecutor, work: Callable[[], object]) -> None:
        try:
            work()
        finally:
            with self._changed:
                self.busy -= 1
                self._free.append(thread)
                self.put_ahead(self._ahead)
                self._changed.notify()

    def _go_ahead(self, job: str, row_id: int) -> None:
        try:
            self.run(job, row_id)
        finally:
            self._in_hand.discard((job, row_id))
            if job == DRIVE:
                self.has_news.set()
