"""The broker when there is no Redis: kombu's filesystem transport, with a folder to a queue.

As shipped, that transport lets a worker read a half-written message, which kills it. Here a message is written
elsewhere and renamed into its queue, and belongs to whichever worker manages to delete it.
"""

import os
import time
from collections import defaultdict
from pathlib import Path
from queue import Empty
from typing import Any
from uuid import uuid4

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads

BUSY_PAUSE_SECONDS, IDLE_PAUSE_SECONDS = 0.005, 0.05


class Channel(filesystem.Channel):
    # Routing stays in memory; only broadcasts need the shipped transport's control folder.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Newest first. Listing the folder for every message would make a backlog quadratic.
        self._listed: dict[str, list[str]] = defaultdict(list)

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        name = f"{time.time_ns()}-{uuid4().hex}"
        draft = self._folder("drafts") / name
        draft.write_text(dumps(payload))
        draft.rename(self._folder(queue) / name)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        listed = self._listed[queue]
        if not listed:
            listed += sorted(self._names(queue), reverse=True)
        while listed:
            message = self._folder(queue) / listed.pop()
            try:
                text = message.read_bytes()
                message.unlink()
                return loads(text)
            except (FileNotFoundError, ValueError):
                continue  # Another worker took it, or a power cut emptied it; the sweep will send it again.
        raise Empty

    def _purge(self, queue: str) -> int:
        names = self._names(queue)
        for name in names:
            (self._folder(queue) / name).unlink(missing_ok=True)
        return len(names)

    def _size(self, queue: str) -> int:
        return len(self._names(queue))

    def _names(self, queue: str) -> list[str]:
        try:
            return os.listdir(f"{self.transport_options['folder']}/{queue}")  # noqa: PTH208 (many times a second)
        except FileNotFoundError:
            return []

    def _folder(self, name: str) -> Path:
        folder = Path(self.transport_options["folder"], name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder


class Transport(filesystem.Transport):
    Channel = Channel
    polling_interval = IDLE_PAUSE_SECONDS

    def drain_events(self, connection: Any, timeout: float | None = None, **options: Any) -> None:
        """One message often leads to another, so look more often until a wait for one has timed out."""
        try:
            super().drain_events(connection, timeout, **options)
        except TimeoutError:
            self.polling_interval = IDLE_PAUSE_SECONDS
            raise
        self.polling_interval = BUSY_PAUSE_SECONDS
