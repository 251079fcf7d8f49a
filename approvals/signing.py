"""Signatures, made with a key that is kept outside the database. What each one covers is a stored format."""

import hmac
import json
from hashlib import sha256
from typing import Any

from django.conf import settings


def sign(purpose: str, *parts: Any) -> str:
    """The purpose is signed too, so a signature cannot be moved to another kind of record."""
    message = json.dumps([purpose, *parts], sort_keys=True, separators=(",", ":"))
    return hmac.new(settings.COUNTERSIGN_SIGNING_KEY.encode(), message.encode(), sha256).hexdigest()


def same(found: str, expected: str) -> bool:
    return hmac.compare_digest(found.encode(), expected.encode())


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def to_text(value: Any) -> str:
    """JSON as the text that is stored and signed. A JSON column would reorder its keys and respell its numbers."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()


def from_text(text: str, empty: Any) -> Any:
    """The stored value, or `empty` once it is blanked or damaged. Its signature reports the damage."""
    try:
        value = json.loads(text)
    except ValueError:
        return empty
    return value if isinstance(value, type(empty)) else empty
