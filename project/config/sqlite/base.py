"""SQLite with writers in a queue.

Left alone, SQLite makes a blocked writer sleep and poll, so under load an approval can wait seconds behind steps.
A file lock held for the length of each transaction wakes the next writer at once, in any thread or process.
"""

import fcntl
from pathlib import Path
from typing import IO

from django.db.backends.sqlite3 import base

from project.config.own_errors import MarksOwnErrors


class DatabaseWrapper(MarksOwnErrors, base.DatabaseWrapper):
    _turn: IO[bytes] | None = None

    def _start_transaction_under_autocommit(self) -> None:
        if not self.is_in_memory_db():
            self._turn = Path(f"{self.settings_dict['NAME']}-writers").open("ab", buffering=0)  # noqa: SIM115
            fcntl.flock(self._turn, fcntl.LOCK_EX)
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_turn()
            raise

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]
        self._end_turn()  # A failed commit keeps its turn until the rollback that follows.

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self._turn:
            # Closing alone would not unlock it while a forked child shares the descriptor.
            fcntl.flock(self._turn, fcntl.LOCK_UN)
            self._turn.close()
            self._turn = None
