"""Reading a fact once for a burst of sending, where a thousand actions rest on it.

A reading serves an action only if it began after that action was approved, is a few seconds old at most, and no source
has been replaced since. So nothing is sent on a fact that a reading of its own would have found changed, but for what
a link's owner changes within those seconds.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypeVar

from cachetools import TTLCache, cached
from django.db.models import Count, Sum

from workflows.sources.models import Source
from workflows.support import clock

T = TypeVar("T")
GOOD_FOR = timedelta(seconds=5)
_sending: ContextVar[tuple[str, datetime] | None] = ContextVar("sending", default=None)


@dataclass
class _Reading:
    turn: threading.Lock = field(default_factory=threading.Lock)
    # When it began and ended.
    times: tuple[datetime, datetime] | None = None
    sources: Any = None
    value: Any = None


@contextmanager
def sharing(burst: str, approved_at: datetime) -> Iterator[None]:
    """Outside this, everything is read afresh."""
    token = _sending.set((burst, approved_at))
    try:
        yield
    finally:
        _sending.reset(token)


def once(key: Hashable, read: Callable[[], T]) -> T:
    """What it returns is shared, and must not be changed."""
    if not (sending := _sending.get()):
        return read()
    burst, approved_at = sending
    last = _last_reading(burst, key)
    with last.turn:
        now, sources = clock.now(), Source.objects.aggregate(Count("pk"), Sum("current"))
        is_fresh = last.times and approved_at <= last.times[0] and timedelta() <= now - last.times[1] < GOOD_FOR
        if not is_fresh or last.sources != sources:
            last.value = read()
            last.times, last.sources = (now, clock.now()), sources
        return last.value


@cached(TTLCache(16, 600), lock=threading.Lock())
def _last_reading(burst: str, key: Hashable) -> _Reading:
    return _Reading()
