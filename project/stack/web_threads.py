"""The web server's threads. One whose request must wait is replaced at once, and ends when that request does."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from waitress.channel import HTTPChannel

from workflows.web.aside import STEP_ASIDE

log = logging.getLogger(__name__)


class Channel(HTTPChannel):
    def handle_write(self) -> None:
        """Waitress spins until a request's thread lets go of this lock, and so keeps that thread from running."""
        with self.outbuf_lock:
            super().handle_write()


class Threads:
    """In the place of Waitress's own dispatcher."""

    def __init__(self, count: int) -> None:
        self._tasks, self._mine = SimpleQueue[Any](), threading.local()
        self.add_task = self._tasks.put
        for _each in range(count):
            self._start(None)

    def serving(self, application: Callable[..., Any]) -> Callable[..., Any]:
        return lambda environ, start_response: application(environ | {STEP_ASIDE: self._hand_over}, start_response)

    def shutdown(self) -> None:
        """They end with the process."""

    def _hand_over(self) -> None:
        lent = connections[DEFAULT_DB_ALIAS]
        lent.inc_thread_sharing()
        self._start(lent)
        del connections[DEFAULT_DB_ALIAS]
        self._mine.is_replaced = True

    def _start(self, connection: Any) -> None:
        threading.Thread(target=self._serve, args=[connection], name="request", daemon=True).start()

    def _serve(self, connection: Any) -> None:
        if connection:
            connections[DEFAULT_DB_ALIAS] = connection
        self._mine.is_replaced = False
        while not self._mine.is_replaced:
            try:
                self._tasks.get().service()
            except BaseException:
                log.exception("A request could not be served")
        connections.close_all()
