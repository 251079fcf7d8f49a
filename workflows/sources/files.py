"""Which files are accepted, and as what kind of source."""

import statistics
from pathlib import PurePath

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.text import encoding_of
from workflows.support.refusals import Invalid

KINDS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods"), "table"),
    **dict.fromkeys((".pdf", ".docx", ".md", ".markdown", ".txt"), "document"),
    **dict.fromkeys((".ics", ".ical"), "calendar"),
}
SUFFIXES = {
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.ms-excel": ".xls",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "text/markdown": ".md",
    "text/plain": ".txt",
    "text/calendar": ".ics",
}
# The values of a Google Sheet, as its API gave them.
GOOGLE_VALUES = ".gsheet.json"
# What a database answered.
SNAPSHOT = "snapshot.parquet"


def kind_of(filename: str) -> str:
    suffix = PurePath(filename).suffix.lower()
    if suffix not in KINDS:
        raise Invalid(
            _("“%(name)s” is not a kind of file that can be read. Use one of: %(suffixes)s.")
            % {"name": filename, "suffixes": ", ".join(KINDS)}
        )
    return KINDS[suffix]


def fitting_name(filename: str, start: bytes) -> str:
    """Excel saves a table with tabs, or in UTF-16, as .txt."""
    path = PurePath(filename)
    if b"\t" not in start:
        return filename
    start = start if b"\0" in start else start[: start.rfind(b"\n") + 1] or start  # Not half a character.
    lines = [line.split("\t") for line in start.decode(encoding_of(start), "ignore").splitlines() if line.strip()]
    width = statistics.mode(map(len, lines or [[]]))
    rows = [cells for cells in lines if len(cells) == width and sum(map(bool, cells)) > 1]
    # Numbered clauses also have a tab in each line, but a sentence after it.
    prose = width == 2 and sum(len(cells[1]) for cells in rows) > 25 * len(rows)
    return f"{path.stem}.tsv" if len(rows) >= max(2, len(lines) * 0.7) and not prose else filename


def check_size(filename: str, size: int) -> None:
    most = limits.CALENDAR_BYTES if KINDS.get(PurePath(filename).suffix.lower()) == "calendar" else limits.FILE_BYTES
    if size > most:
        raise too_large(most)
    if not size:
        raise Invalid(_("This file is empty. Export or save it again."))


def too_large(most: int) -> Invalid:
    return Invalid(_("This file is larger than %(size)s MB. Split it.") % {"size": most // limits.MEGABYTE})
