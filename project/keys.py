"""Secrets made on first use and kept in the data folder, outside the database."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def stored_key(path: Path) -> str:
    if not path.exists():
        # Linking a finished file means that two processes starting together agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text().strip()
