"""Parsed files kept in this process's memory, up to a budget. Blobs never change, so nothing here goes stale."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._items: dict[str, tuple[T, int]] = {}
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: str, size: int, load: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._items:
                self._items[key] = (load(), size)
                self._size += size
            self._items[key] = item = self._items.pop(key)  # The most recently used goes last.
            while self._size > self.budget and len(self._items) > 1:
                self._size -= self._items.pop(next(iter(self._items)))[1]
            return item[0]
