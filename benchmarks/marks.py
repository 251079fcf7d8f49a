"""How a step, in whatever process, tells a benchmark that it is running. The peers' environment imports this too."""

import os
import socket
import threading
import time
from collections import defaultdict

ADDRESS = "BENCH_MARKS"
_sender = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)


def mark(name: str) -> None:
    # The monotonic clock is the machine's, so processes can compare readings.
    _sender.sendto(f"{name} {time.monotonic()}".encode(), os.environ[ADDRESS])


class Marks:
    def __init__(self, address: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(address)
        self._times: dict[str, list[float]] = defaultdict(list)
        self._news = threading.Condition()
        threading.Thread(target=self._listen, daemon=True).start()

    def take(self, name: str, count: int = 1) -> list[float]:
        """Wait for that many marks of this name, and return when each was made."""
        with self._news:
            if not self._news.wait_for(lambda: len(self._times[name]) >= count, timeout=300):
                raise TimeoutError(f"Only {len(self._times[name])} of {count} “{name}” marks came.")
            return self._times.pop(name)

    def _listen(self) -> None:
        while True:
            name, at = self._socket.recv(200).decode().split()
            with self._news:
                self._times[name].append(float(at))
                self._news.notify_all()
