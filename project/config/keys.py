"""The installation's one secret, made on first use and kept in the data folder, outside the database."""

import hmac
import os
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def stored_key(path: Path) -> str:
    if not path.exists():
        _store(path, secrets.token_urlsafe(48))
    return path.read_text().strip()


def derive(key: str, purpose: str) -> str:
    return hmac.digest(key.encode(), f"countersign {purpose}".encode(), "sha256").hex()


def fingerprint(key: str) -> str:
    return derive(key, "fingerprint")


def adopt(path: Path, key: str) -> None:
    """Store a key from elsewhere. One that it displaces is kept beside it, since other data may be signed with it."""
    if path.exists() and path.read_text().strip() != key:
        path.rename(path.with_name(f"{path.name}.replaced-{time.time_ns()}"))
        _store(path, key)


def _store(path: Path, key: str) -> None:
    # Linking a finished file means that two processes starting together agree on one whole key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(key)
        draft.flush()
        os.fsync(draft.fileno())
        path.hardlink_to(draft.name)
