"""Long chores, done in short transactions with rests between them, in which everyone else gets to write."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

SLICE_SECONDS = 0.04


def paced(items: Iterable[Item]) -> Iterator[Item]:
    """Rest after each slice, for half as long as it took. No transaction may be open between two items."""
    began = time.monotonic()
    for item in items:
        yield item
        if (took := time.monotonic() - began) > SLICE_SECONDS:
            time.sleep(min(took / 2, 1))
            began = time.monotonic()
