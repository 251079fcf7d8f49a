"""The data folder, apart from the database: copies of sources, the queue, and what a killed command left."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import connection

from project.backups import scratch
from project.erasure import contents
from project.erasure.needle import Needle
from workflows.sources import blobs

# No dry run or import leaves its files untouched for as long as this.
ABANDONED_SECONDS = 3600
LARGEST_READ_WHOLE = 250_000_000


def clear() -> None:
    blobs.prune_cache()
    copies = [mark.parent for mark in settings.COUNTERSIGN_HOME.glob(f"scratch-*/{scratch.MARK}")]
    for folder in [*copies, *blobs.cache_folder().glob(".*")]:
        with suppress(FileNotFoundError):
            if max(each.stat().st_mtime for each in [folder, *folder.rglob("*")]) < time.time() - ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def holding(needle: Needle) -> Iterator[Path]:
    """Such as a backup that someone keeps here. A source's copy is left out, since it goes when its source does."""
    home, cache = settings.COUNTERSIGN_HOME, blobs.cache_folder()
    database = Path(connection.settings_dict["NAME"]).name if connection.vendor == "sqlite" else None
    for path in sorted(home.rglob("*")):
        if path.parent == cache or path.is_relative_to(home / "locale") or not path.is_file():
            continue
        if database and path.parent == home and path.name.partition("-")[0] == database.partition("-")[0]:
            continue
        with suppress(OSError):
            if path.stat().st_size > LARGEST_READ_WHOLE or path.suffix == ".sqlite3":
                is_held = contents.has_traces(path, needle.anywhere)
            else:
                is_held = bool(contents.holds(path.read_bytes(), needle.pattern))
            if is_held:
                yield path
