"""Calls to the web server, which may be down."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import count
from typing import Any, TypeVar

from chaos.record import Json

Value = TypeVar("Value")

PAGE = 200


class Unanswered(Exception):
    """The web server, or the database behind it, is down."""


class Api:
    def __init__(self, port: int, tokens: dict[str, str]) -> None:
        self.port, self.tokens, self.unanswered_at = port, tokens, 0.0

    def call(self, who: str, route: str, body: Json | None = None) -> Any:
        """The reply, or None for a 409."""
        headers = {"Authorization": f"Bearer {self.tokens[who]}"}
        return self.request(f"/api/v1{route}", None if body is None else json.dumps(body), headers)

    def request(self, path: str, body: str | None, headers: dict[str, str]) -> Any:
        # A connection to a request, so that one dropped in between is not mistaken for a fault.
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as line:
                method, content = ("GET", None) if body is None else ("POST", body.encode())
                line.request(method, path, content, {"Content-Type": "application/json", **headers})
                reply = line.getresponse()
                status, text = reply.status, reply.read()
        except (OSError, HTTPException):
            status, text = 503, b""
        if status >= 500 or not text:
            self.unanswered_at = time.monotonic()
            raise Unanswered
        if status == 409:
            return None
        if status >= 300:
            raise RuntimeError(f"{path} answered {status}: {text.decode()}")
        return json.loads(text)

    def every(self, who: str, route: str, filters: str = "") -> Iterator[Json]:
        for offset in count(step=PAGE):
            items = self.call(who, f"{route}?limit={PAGE}&offset={offset}&{filters}")["items"]
            yield from items
            if len(items) < PAGE:
                return


def together(*calls: Callable[[], Value]) -> list[Value]:
    """At the same instant. All have ended by the time that this returns or raises."""
    if len(calls) == 1:
        return [calls[0]()]
    line = threading.Barrier(len(calls))

    def when_ready(call: Callable[[], Value]) -> Value:
        line.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(when_ready, calls))
