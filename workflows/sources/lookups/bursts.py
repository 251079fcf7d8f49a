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
_approved_at: ContextVar[datetime | None] = ContextVar("approved_at", default=None)


@dataclass
class _Reading:
    turn: threading.Lock = field(default_factory=threading.Lock)
    began: datetime | None = None
    ended: datetime | None = None
    sources: Any = None
    value: Any = None


@contextmanager
def sharing(approved_at: datetime | None) -> Iterator[None]:
    """Without a time, everything is read afresh."""
    token = _approved_at.set(approved_at)
    try:
        yield
    finally:
        _approved_at.reset(token)


def once(key: Hashable, read: Callable[[], T]) -> T:
    """What it returns is shared, and must not be changed."""
    if not (approved_at := _approved_at.get()):
        return read()
    last = _last_reading(key)
    with last.turn:
        now, sources = clock.now(), Source.objects.aggregate(Count("pk"), Sum("current"))
        if (
            not (last.began and last.ended and approved_at <= last.began and now - last.ended < GOOD_FOR)
            or last.sources != sources
        ):
            last.value = read()
            last.began, last.ended, last.sources = now, clock.now(), sources
        return last.value  # type: ignore[no-any-return]


@cached(TTLCache(16, 600), lock=threading.Lock())
def _last_reading(key: Hashable) -> _Reading:
    return _Reading()
