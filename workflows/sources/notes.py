"""What an import has to tell: all that it left out, converted or doubts. Stored as codes, worded when shown."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Literal

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from workflows.sources.text import ENCODINGS, is_unicode, likely_encodings, shorten, telling_cells

Level = Literal["question", "warning", "info"]
MOST_LINES = 10_000

WORDING: dict[str, tuple[Level, str | Promise]] = {
    "day_or_month": (
        "question",
        _(
            "In “%(column)s”, does %(value)s (row %(row)s) have the day or the month first? "
            "The column stays text until you set its type to date-dmy or date-mdy."
        ),
    ),
    "decimal_or_thousands": (
        "question",
        _(
            "In “%(column)s”, does %(value)s (row %(row)s) have decimals or thousands? "
            "The column stays text until you set its type to number-point (1,234.5) or number-comma (1.234,5)."
        ),
    ),
    "number_or_date": (
        "question",
        _(
            "In “%(column)s”, is %(value)s (row %(row)s) a number, or the date %(result)s? "
            "It counts as a number until you set the column's type."
        ),
    ),
    "number_or_code": (
        "question",
        _(
            "In “%(column)s”, is %(value)s (row %(row)s) an amount of money, or a code? "
            "It counts as an amount until you set the column's type."
        ),
    ),
    "credit_or_crore": (
        "question",
        _(
            "In “%(column)s”, does the Cr of %(value)s (row %(row)s) mean a credit, or crore (ten million)? "
            "It counts as a credit until you set the column's type."
        ),
    ),
    "header_unsure": (
        "question",
        _("Is row %(row)s the header, or the first row of data? It counts as the header until you set the header row."),
    ),
    "same_header": (
        "question",
        _("Row %(row)s has the same header again. Do its rows belong to this table? They are not counted in it."),
    ),
    "short_rows": (
        "question",
        _(
            "Some rows have fewer cells than the header (%(count)s in all). Which cell is missing in row %(row)s, "
            "“%(text)s”? Unless it is the last, values stand in the wrong columns."
        ),
    ),
    "long_rows": (
        "question",
        _(
            "Row %(row)s has more cells than the header (%(count)s in all do). Is there a stray separator? "
            "If so, values stand in the wrong columns."
        ),
    ),
    "headings": (
        "question",
        _("Are these rows headings or remarks? They have one cell each, and are counted as records: %(rows)s."),
    ),
    "which_encoding": (
        "question",
        _("Which is right: %(text)s? The file is read as %(encoding)s, the first, until you choose its encoding."),
    ),
    "which_separator": (
        "question",
        _("Does “%(mark)s” separate the cells of this file? It counts as part of them until you answer."),
    ),
    "read_as": (
        "info",
        _("The file is read as %(encoding)s, which gives “%(text)s”. If that is wrong, choose another encoding."),
    ),
    "remarks_left_out": ("info", _("Headings and remarks between the rows are left out: %(rows)s.")),
    "hidden_sheets": ("info", _("Hidden sheets are left out (%(count)s in all).")),
    "mixed_values": (
        "warning",
        _(
            "“%(column)s” stays text because some values don't fit the rest, such as “%(value)s” in row %(row)s "
            "(%(count)s in all). Mend them, or set the column's type."
        ),
    ),
    "misfits": (
        "warning",
        _(
            "In “%(column)s”, values that don't fit its type count as empty, such as “%(value)s” in row %(row)s "
            "(%(count)s in all). They are kept as written in “%(kept)s”."
        ),
    ),
    "mixed_units": ("warning", _("“%(column)s” mixes units (%(units)s), so its values may not be comparable.")),
    "unsigned": (
        "warning",
        _("“%(column)s” has no signs. A sum that ignores “%(sides)s” adds debits and credits together."),
    ),
    "hidden_rows": ("info", _("Rows that are hidden or filtered out in the sheet are counted (%(count)s in all).")),
    "placeholders": ("info", _("In “%(column)s”, cells that say %(values)s count as empty (%(count)s in all).")),
    "converted": ("info", _("In “%(column)s”, %(value)s is read as %(result)s, and the rest likewise.")),
    "order_assumed": (
        "warning",
        _("In “%(column)s”, %(value)s is read as %(result)s. If that is wrong, set the column's type."),
    ),
    "to_utc": ("info", _("“%(column)s” has times in several zones, so all are converted to UTC.")),
    "similar_labels": (
        "warning",
        _("“%(column)s” has labels that are almost the same but are counted apart: %(labels)s."),
    ),
    "rows_above": ("info", _("The header is in row %(row)s. What is above it is left out: “%(text)s”.")),
    "rows_below": ("info", _("The notes from row %(row)s on are left out: “%(text)s”.")),
    "second_header": ("info", _("Row %(row)s looks like units or a second header, and is left out: “%(text)s”.")),
    "repeated_header": ("info", _("The header is repeated in row %(row)s. Repeats are left out (%(count)s in all).")),
    "no_header": (
        "question",
        _("Row %(row)s looks like data, so the columns are named by letter. If it is the header, set the header row."),
    ),
    "outside_range": ("warning", _("Rows below the chosen range %(range)s are left out (%(count)s in all).")),
    "beyond_header": (
        "warning",
        _("Row %(row)s has more cells than the header; the extra one is in “%(column)s”. Look for a stray separator."),
    ),
    "renamed": ("info", _("Two columns are called “%(name)s”, so the later one is “%(column)s”.")),
    "merged_cells": ("info", _("A label merged over several rows is repeated in each of them.")),
    "no_rows": ("warning", _("The table has a header but no rows.")),
    "totals_left_out": ("info", _("Total rows are left out, so that sums don't count them twice: %(rows)s.")),
    "totals": (
        "question",
        _("Are these rows totals of other rows? If so, a sum counts them twice until they are left out: %(rows)s."),
    ),
    "error_cells": (
        "warning",
        _("Cells with a spreadsheet error count as empty, such as %(value)s in %(cell)s (%(count)s in all)."),
    ),
    "unsaved_formulas": (
        "warning",
        _(
            "Formulas with no saved result count as empty, such as the one in %(cell)s (%(count)s in all). "
            "Open the file in a spreadsheet program and save it again."
        ),
    ),
    "hidden_sheet_read": ("info", _("The sheet “%(sheet)s” is hidden in the workbook, but it can be queried here.")),
    "several_tables": ("info", _("The file holds several tables: %(names)s.")),
    "correction_unused": ("warning", _("A correction was made for “%(name)s”, which this file no longer has.")),
    "private_missing": (
        "warning",
        _(
            "“%(name)s” is marked never to be sent to Claude, but no column has that name now. "
            "Nothing in this source is sent to Claude until the columns are checked and saved."
        ),
    ),
    "private_astray": (
        "warning",
        _(
            "Some rows have too few or too many cells, so a private value may stand in another column. "
            "Nothing in this source is sent to Claude until that question is answered."
        ),
    ),
    "namesakes": ("warning", _("Several tables that you may use have this name. This one is from %(owner)s.")),
    "shadowed": (
        "warning",
        _("Another source has this name, and your queries read that one. Add one of the two under a new name."),
    ),
    "appended": ("info", _("Matched on “%(key)s”. Rows added: %(added)s. Rows updated: %(updated)s.")),
    "new_columns": ("warning", _("The appended file has new columns, which are empty in earlier rows: %(names)s.")),
    "kept_as_text": (
        "warning",
        _("“%(column)s” is text here, because its type has no room for “%(value)s”. Convert that in the SELECT."),
    ),
    "zoned": ("info", _("“%(column)s” keeps its time zone. Each reader sees and filters it in their own.")),
    "account_may_write": (
        "warning",
        _("This database account can do more than read. Use one that is granted only SELECT."),
    ),
    "scanned_pages": (
        "warning",
        _("These pages have no text, as happens with scans, and can't be searched: %(pages)s. Run OCR on the file."),
    ),
    "unknown_zone": ("warning", _("The time zone “%(zone)s” is unknown, so its events are shown at the time written.")),
    "fixed_zone": ("warning", _("The time zone “%(zone)s” is unknown. Its offset is used, with no summer time.")),
    "broken_events": ("warning", _("Events that can't be read are left out, such as “%(text)s” (%(count)s in all).")),
    "no_events": ("warning", _("The calendar has no events.")),
    # These are found only in versions that 0.1.0 stored.
    "encoding": ("info", _("The file is read as %(encoding)s. If its letters look wrong, save it as UTF-8.")),
    "encoding_unsure": (
        "warning",
        _(
            "The file could be Big5 or Windows-1252 (%(text)s), and is read as %(encoding)s. "
            "If that is wrong, save it as UTF-8 and add it again."
        ),
    ),
    "hidden_sheet": ("warning", _("The sheet “%(sheet)s” is hidden in the workbook, but it can be queried here.")),
}


class Note(BaseModel):
    code: str
    column: str = ""
    values: dict[str, str | int] = {}
    # The rows that a question is about, and their file: 0 for the table's first, 1 for the first one appended.
    lines: list[int] = []
    file: int = 0
    accepted: bool = False

    @property
    def level(self) -> Level:
        return "info" if self.accepted else WORDING[self.code][0]

    @property
    def key(self) -> str:
        """Changes with what the note says, so that accepting one doubt never accepts the next."""
        return sha256(ascii((self.code, self.column, sorted(self.values.items()), self.lines)).encode()).hexdigest()[
            :16
        ]

    def about(self, lines: Iterable[int]) -> "Note":
        return self.model_copy(update={"lines": sorted(lines)[:MOST_LINES]})

    def __str__(self) -> str:
        return str(WORDING[self.code][1]) % {"column": self.column, **self.values}


def note(code: str, column: str = "", **values: str | int) -> Note:
    return Note(code=code, column=column, values=values)


def encoding_notes(data: bytes, encoding: str, chosen: bool = False) -> list[Note]:
    """Nothing in a file proves that it has one of the older encodings, so a word is quoted as it is read."""
    name, likely = ENCODINGS.get(encoding, encoding), [encoding] if chosen else likely_encodings(data)
    if all(map(is_unicode, likely)) or not (cells := telling_cells(data)):
        return []
    # Of a long cell, the word that differs: two quotations that were cut short might look the same.
    cells = [word for cell in cells for word in (cell.split() if len(cell) > 40 else [cell]) if not word.isascii()]
    cell = max(cells, key=lambda cell: len({cell.decode(each, "replace") for each in likely}))
    words = [shorten(cell.decode(each, "replace").strip('" '), 40) for each in likely]
    if len(likely) == 1:
        return [note("read_as", encoding=name, text=words[0])]
    text = " / ".join(f"“{word}” ({ENCODINGS.get(each, each)})" for word, each in zip(words, likely, strict=True))
    return [note("which_encoding", encoding=name, text=text, choices=" ".join(likely))]
