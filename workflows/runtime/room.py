"""Whether the database's disk has room. A small write proves nothing: it may fit in a page that is there already."""

import errno
from pathlib import Path
from tempfile import TemporaryFile

from django.db import Error, OperationalError, connection, transaction
from django.utils.translation import gettext as _

PROBE_BYTES = 256 * 1024
DISK_FULL = "53100"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFull(OperationalError):
    def __init__(self) -> None:
        super().__init__(_("The database's disk is full. Work waits, and goes on as soon as there is room."))


def require() -> None:
    """Write a file beside the database, and let it go. Raises DiskFull, or what the database raises if it is down."""
    try:
        if connection.vendor == "postgresql":
            with transaction.atomic(), connection.cursor() as cursor:
                # The rows don't fit in that memory, so they go to a temporary file.
                cursor.execute("SET LOCAL work_mem = '64kB'")
                cursor.execute("SELECT count(*) FROM generate_series(1, %s)", [PROBE_BYTES // 14])
        else:
            with TemporaryFile(dir=Path(connection.settings_dict["NAME"]).parent) as file:
                file.write(bytes(PROBE_BYTES))
            connection.cursor().execute("SELECT 1")
    except OSError as error:
        raise (DiskFull() if error.errno in NO_ROOM else OperationalError(error)) from error
    except Error as error:
        if getattr(error.__cause__, "sqlstate", "") == DISK_FULL:
            raise DiskFull from error
        raise
