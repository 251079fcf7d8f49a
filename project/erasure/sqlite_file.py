"""What SQLite keeps of rows that were changed or deleted: free pages, gaps inside pages, and its log.

VACUUM clears them all, but stops every writer for as long as it takes to copy the database. So a large database has its
free pages overwritten a few at a time, and is vacuumed only if the text can still be seen in its file.
"""

import fcntl
import time
from pathlib import Path

from django.db import OperationalError, connection, transaction

from project.erasure import contents
from project.erasure.needle import Needle
from workflows.files import store
from workflows.support import clock

QUICK_TO_VACUUM = 20_000_000
FILLER = "zeros"
WAIT_SECONDS = 10


def scrub(needle: Needle, *, is_still_stored: bool) -> bool:
    """False if old copies may be left, because someone was reading throughout, or the disk is too full."""
    if connection.vendor != "sqlite":
        return True
    if connection.in_atomic_block:
        return False
    path = Path(connection.settings_dict["NAME"])
    try:
        if _pragma("page_count") * _pragma("page_size") > QUICK_TO_VACUUM:
            _overwrite_free_pages()
            if not _empty_log():
                return False
            if is_still_stored or not contents.has_traces(path, needle.anywhere):
                return True
        _vacuum(path)
        return _empty_log()
    except OperationalError:
        return False


def _overwrite_free_pages() -> None:
    """New rows take free pages first, and `secure_delete` zeroes each page when they are deleted again."""
    filler = store.StoredFile.objects.update_or_create(digest=FILLER, defaults={"given_at": clock.now()})[0]
    for _part in range(_pragma("freelist_count") * _pragma("page_size") // store.PART_BYTES + 1):
        with transaction.atomic():
            filler.parts.create(data=bytes(store.PART_BYTES))
    for pk in list(filler.parts.values_list("pk", flat=True)):
        with transaction.atomic():
            filler.parts.filter(pk=pk).delete()
    filler.delete()


def _vacuum(path: Path) -> None:
    # It can't run in a transaction, so it takes its own turn in the writers' queue.
    with Path(f"{path}-writers").open("ab") as turn, connection.cursor() as cursor:
        fcntl.flock(turn, fcntl.LOCK_EX)
        try:
            cursor.execute("VACUUM")
        finally:
            fcntl.flock(turn, fcntl.LOCK_UN)


def _empty_log() -> bool:
    """Writers wait while this waits for readers, so it tries briefly and often."""
    patience, until = _pragma("busy_timeout"), time.monotonic() + WAIT_SECONDS
    _pragma("busy_timeout = 100")
    try:
        _pragma("wal_checkpoint(PASSIVE)")
        while (is_busy := _pragma("wal_checkpoint(TRUNCATE)")) and time.monotonic() < until:
            time.sleep(0.2)
    finally:
        _pragma(f"busy_timeout = {patience}")
    return not is_busy


def _pragma(statement: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {statement}")
        return int(cursor.fetchone()[0])
