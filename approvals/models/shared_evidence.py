"""Evidence that a batch's actions share is stored once, as a file is. Each version signs its digest."""

import threading
from typing import Any

from cachetools import TTLCache, cached

from workflows.definitions.items import is_one_row
from workflows.files import store

# Below this, naming it would save little.
SHORTEST = 1500
MOST_CHARACTERS, SECONDS = 30_000_000, 60


def stowed(grounds: dict[str, Any]) -> dict[str, Any]:
    """The grounds as they are stored."""
    kept = [{"digest": _stow(text)} if _is_worth_naming(text) else text for text in grounds["evidence"]]
    return grounds | {"evidence": kept}


def _is_worth_naming(text: str | dict[str, str]) -> bool:
    """An item's row is its own however long it is, and its batch's page reads it in place."""
    return isinstance(text, str) and len(text) >= SHORTEST and not is_one_row(text)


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
