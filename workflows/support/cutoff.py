"""A limit on a whole HTTP exchange. A time-out on each read lets a server that trickles go on for ever."""

import socket
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import httpx2


class Cutoff:
    """Hangs up when the time is over. Give `hooks` to a new client as its `event_hooks`.

    Hanging up can look like the end of a reply, so ask `has_passed` after a success too.
    """

    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds
        self._sockets: list[socket.socket] = []
        self._timer = threading.Timer(seconds, self._hang_up)
        self._timer.daemon = True
        self.hooks = {"request": [self._watch]}
        self.request_was_sent = False

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._timer.cancel()
        self._timer.join()
        for each in self._sockets:
            each.close()

    @property
    def has_passed(self) -> bool:
        return time.monotonic() >= self._at

    @property
    def seconds_left(self) -> float:
        return max(self._at - time.monotonic(), 0.01)

    def _watch(self, request: "httpx2.Request") -> None:
        request.extensions["trace"] = self._trace

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, because starting TLS detaches the original.
            self._sockets.append(info["return_value"].get_extra_info("socket").dup())
            if self.has_passed:
                self._hang_up()
        elif event.endswith("send_request_body.started") and info["request"].method != b"CONNECT":
            self.request_was_sent = True

    def _hang_up(self) -> None:
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
