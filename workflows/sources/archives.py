"""XLSX and DOCX files are zip archives, which can be tiny and still unpack to fill the memory."""

import zipfile
from pathlib import Path

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.support.refusals import Invalid

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def check_office_file(path: Path, most_bytes: int) -> None:
    with path.open("rb") as file:
        # Office wraps a password-protected file in its older container, under this stream name.
        if file.read(4) == COMPOUND_FILE and "EncryptedPackage".encode("utf-16-le") in file.read():
            raise password_protected()
    if not zipfile.is_zipfile(path):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist() if "/media/" not in member.filename)
    except zipfile.BadZipFile as error:
        raise broken(error) from error
    if size > most_bytes:
        raise Invalid(
            _("This file unpacks to more than %(size)s MB. Split it into smaller files.")
            % {"size": most_bytes // limits.MEGABYTE}
        )


def password_protected() -> Invalid:
    return Invalid(_("This file is protected by a password. Save a copy without one and add that."))


def broken(cause: Exception | str) -> Invalid:
    return Invalid(
        _("This file is damaged or is not what its name says (%(cause)s). Save or export it again.") % {"cause": cause}
    )
