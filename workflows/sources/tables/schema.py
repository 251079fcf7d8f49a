"""What is known about a table, and what a user may correct."""

import re
from pathlib import Path
from typing import Any, Literal, get_args

from django.utils.translation import gettext as _
from pydantic import BaseModel

from workflows.refusals import Invalid
from workflows.sources.notes import Note

Reading = Literal[
    "text", "number", "number-point", "number-comma", "date", "date-dmy", "date-mdy", "date-ymd", "date-roc", "boolean"
]
READINGS: tuple[Reading, ...] = get_args(Reading)


class Correction(BaseModel):
    header_row: int | None = None  # 0: the table has no header
    range: str = ""
    types: dict[str, Reading] = {}
    totals: Literal["", "keep", "drop"] = ""


class Column(BaseModel):
    name: str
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
