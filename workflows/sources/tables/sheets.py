"""Every format arrives here as sheets of numbered rows of text, so that one set of rules types them all."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from workflows.sources.notes import Note

Row = tuple[int, list[str]]
# The days from which spreadsheets count.
EPOCH_1900, EPOCH_1904 = date(1899, 12, 30), date(1904, 1, 1)


@dataclass
class Sheet:
    name: str
    rows: Iterable[Row]
    separator: str = ""
    notes: list[Note] = field(default_factory=list)
    # Columns in which the file itself stored fractions as numbers: there, 1.234 is not a guess.
    numeric: set[int] = field(default_factory=set)
    # Columns whose whole numbers are shown with leading zeros, up to this many digits.
    digits: dict[int, int] = field(default_factory=dict)
    # By column, the rows whose numbers are shown with each unit, such as % or €, and under "" those with none.
    units: dict[int, dict[str, "array[int]"]] = field(default_factory=dict)
    # By row and column, the Dr or Cr that only a number's format shows.
    sides: dict[int, dict[int, str]] = field(default_factory=dict)
    # The rows of an XLSX sheet that a filter or a person has hidden.
    hidden_rows: "array[int]" = field(default_factory=lambda: array("i"))
    epoch: date = EPOCH_1900
    # Cells that give no value: by the note's code and the column, each one's row and what it shows.
    lost: dict[tuple[str, int], list[tuple[int, str]]] = field(default_factory=dict)

    def lose(self, code: str, column: int, row: int, shown: str = "") -> None:
        self.lost.setdefault((code, column), []).append((row, shown))

    def written(self, values: Iterable[object]) -> list[str]:
        """A row of a workbook's typed cells, as text that reads back to the same values."""
        return [value if isinstance(value, str) else self._write(index, value) for index, value in enumerate(values)]

    def _write(self, index: int, value: object) -> str:
        if isinstance(value, float):
            if value.is_integer() and abs(value) < 1e21:
                return str(int(value)).zfill(self.digits.get(index, 0))
            self.numeric.add(index)
            text = f"{value:.15g}"
            return f"{Decimal(text):f}" if "e-" in text and abs(value) > 1e-15 else text
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, datetime) and value.time() == time():
            return str(value.date())
        if isinstance(value, timedelta):  # As the sheet shows it, which SQL can cast to INTERVAL.
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        return "" if value is None else str(value)
