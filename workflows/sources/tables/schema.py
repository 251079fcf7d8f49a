"""What is known about a table, and what a user may correct."""

import re
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, get_args

from django.utils.translation import gettext as _
from pydantic import BaseModel

from workflows.sources.notes import Note
from workflows.support.refusals import Invalid

Reading = Literal[
    "text",
    "number",
    "number-point",
    "number-comma",
    "number-crore",
    "date",
    "date-dmy",
    "date-mdy",
    "date-ymd",
    "date-roc",
    "boolean",
]
READINGS: tuple[Reading, ...] = get_args(Reading)


# Why a row is left out. "chosen": a person left it out. "doubt": it was asked about.
Reason = Literal["above", "header", "note", "total", "range", "chosen", "doubt"]
# For each reason, so many rows are kept with the table's description. The rest are kept in a file.
LISTED_ROWS = 1_000


class Correction(BaseModel):
    header_row: int | None = None  # 0: the table has no header
    range: str = ""
    types: dict[str, Reading] = {}
    totals: Literal["", "keep", "drop"] = ""
    # Whether tables further down that have the same header are part of this one.
    joined: bool | None = None
    # The keys of the notes that a person has found right.
    accepted: list[str] = []

    # These three are about the whole file, and are kept with its main table.
    encoding: str = ""
    separator: str = ""
    hidden_sheets: bool = False

    # Rows by number, which hold for one file only. The next file's rows are known by their wording.
    keep_rows: list[int] = []
    drop_rows: list[int] = []
    missing_cells: dict[int, str] = {}  # a row's number, and the letter of the column in which it lacks a cell
    keep_like: list[str] = []
    drop_like: list[str] = []


class ListedRow(BaseModel):
    """A row that is left out, or would be had nobody put it back."""

    line: int
    reason: Reason
    text: str
    wording: str
    kept: bool = False
    # 0 for the table's first file, and 1 for the first one that was appended.
    file: int = 0


def wording_of(cells: list[str]) -> str:
    """What stays the same from one export to the next: a row's words and their places, but not its figures."""
    words = [" ".join(re.findall(r"[^\W\d]+", cell)) for cell in cells]
    return sha256("\n".join(words).encode()).hexdigest()[:16] if any(words) else ""


class Column(BaseModel):
    name: str
    letter: str = ""
    type: str = "VARCHAR"
    reading: Reading = "text"
    unit: str = ""
    misfits_of: str = ""
    filled: int = 0
    distinct: int = 0
    samples: list[Any] = []
    min: Any = None
    max: Any = None
    days: int | None = None
    similar: list[list[str]] = []


class ReadTable(BaseModel):
    sheet: str
    block: int
    range: str
    header_row: int
    rows: int
    columns: list[Column]
    notes: list[Note]
    path: Path
    main: bool = False
    excerpt: list[tuple[int, list[str]]] = []
    left_out: list[ListedRow] = []
    # Parquet with the fields of ListedRow, if there are more such rows than `left_out` holds.
    more_left_out: Path | None = None

    @property
    def key(self) -> str:
        """Names the table within its file, so that a correction finds it again in the next one."""
        return f"{self.sheet}#{self.block}"


class CellRange(BaseModel):
    left: int
    top: int
    right: int
    bottom: int | None

    @classmethod
    def parse(cls, text: str) -> "CellRange":
        match = re.fullmatch(
            r"([A-Z]{1,3})([1-9]\d{0,8}):([A-Z]{1,3})([1-9]\d{0,8})?", re.sub(r"[\s$]", "", text.upper())
        )
        if match:
            top, bottom = int(match[2]), int(match[4]) if match[4] else None
            cells = cls(left=column_index(match[1]), top=top, right=column_index(match[3]), bottom=bottom)
            if cells.left <= cells.right and top <= (bottom or top):
                return cells
        raise Invalid(_("Write the range like A3:F20, or like A3:F to run to the end of the table."))

    def __str__(self) -> str:
        return f"{column_letters(self.left)}{self.top}:{column_letters(self.right)}{self.bottom or ''}"


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def column_index(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1
