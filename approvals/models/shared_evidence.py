"""Evidence that a batch's actions share is stored once, as a file is. Each version signs its digest."""

import threading
from typing import Any

from cachetools import TTLCache, cached

from workflows.files import store

# Below this, naming it would save little.
SHORTEST = 1500
MOST_CHARACTERS, SECONDS = 30_000_000, 60


def stowed(grounds: dict[str, Any]) -> dict[str, Any]:
    """The grounds as they are stored."""
    is_long = lambda text: isinstance(text, str) and len(text) >= SHORTEST  # noqa: E731
    return grounds | {"evidence": [{"digest": _stow(text)} if is_long(text) else text for text in grounds["evidence"]]}


def whole(grounds: dict[str, Any]) -> dict[str, Any]:
    """Raises `PermanentError` if some of it is gone or has been altered."""
    if not any(isinstance(each, dict) for each in grounds.get("evidence", [])):
        return grounds
    return grounds | {
        "evidence": [_text(each["digest"]) if isinstance(each, dict) else each for each in grounds["evidence"]]
    }


def _stow(text: str) -> str:
    digest = _digest(text)[0]
    if not store.StoredFile.objects.filter(digest=digest).exists():
        store.put(digest, text.encode())
    return digest


@cached(
    TTLCache(MOST_CHARACTERS, SECONDS, getsizeof=lambda found: found[1]), key=lambda text: text, lock=threading.Lock()
)
def _digest(text: str) -> tuple[str, int]:
    return store.digest_of(text.encode()), len(text)


@cached(TTLCache(MOST_CHARACTERS, SECONDS, getsizeof=len), lock=threading.Lock())
def _text(digest: str) -> str:
    return store.get(digest, "evidence").decode()
