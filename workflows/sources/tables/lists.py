"""A short list, such as todos, read with nothing left out and every cell as it was typed."""

import re
import tempfile
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path

from django.utils.translation import gettext as _

from workflows.sources.notes import Note
from workflows.sources.tables import grid as grids
from workflows.sources.tables.columns import consider, decide
from workflows.sources.tables.reader import sheets_of
from workflows.sources.tables.schema import Correction, Reading
from workflows.sources.tables.shapes import shapes_of
from workflows.sources.tables.sheets import Row, Sheet
from workflows.support.refusals import Invalid


@dataclass
class Cells:
    """One sheet's rows that are not blank."""

    rows: list[Row]
    epoch: date
    notes: list[Note]
    separator: str


def read_cells(data: bytes, filename: str, max_rows: int, encoding: str = "") -> list[Cells]:
    with tempfile.TemporaryDirectory() as name, grids.workbench(folder := Path(name)) as db:
        (folder / "original").write_bytes(data)
        sheets = []
        for sheet in sheets_of(folder / "original", filename, "", Correction(encoding=encoding)):
            if grid := grids.load(db, sheet, folder):
                rows = _with_units(grid.rows(1, grid.last, max_rows), sheet)
                sheets.append(Cells(rows, sheet.epoch, sheet.notes, sheet.separator))
    if not sheets:
        raise Invalid(_("This file is empty. Export or save it again."))
    return sheets


def _with_units(rows: list[Row], sheet: Sheet) -> list[Row]:
    """A workbook keeps a typed 15% or $85 as a bare number and a format."""
    by_line = dict(rows)
    for column, units in sheet.units.items():
        for unit, lines in units.items():
            for cells in (by_line[line] for line in lines if unit and line in by_line):
                if re.fullmatch(r"-?\d+(\.\d+)?", cell := "".join(cells[column : column + 1])):
                    cells[column] = f"{(Decimal(cell) * 100).normalize():f}%" if unit == "%" else f"{unit}{cell}"
    return rows


def read_dates(
    cells: dict[int, str], name: str, epoch: date, reading: Reading = "date"
) -> tuple[dict[int, date | None], list[Note]]:
    """One column's cells by row, each as a date if it is one, and the notes on them."""
    with tempfile.TemporaryDirectory() as folder, grids.workbench(Path(folder)) as db:
        if not grids.load(db, Sheet("", [(line, [cell]) for line, cell in cells.items()]), Path(folder)):
            return {}, []
        db.execute("CREATE VIEW body AS FROM grid")
        candidate = consider(name, shapes_of(db, ["c0"])[0], reading, epoch, stored_as_numbers=False)
        candidate.forced = reading != "date" or not candidate.best[0].assumed
        typed = decide(candidate, set(), "", numeric=False, misfits_name="")
        column, sql = typed.selected[0]
        dates = f"({sql})::DATE" if column.type != "VARCHAR" else f"({candidate.best[0].sql})::DATE"
        return dict(db.execute(f"SELECT n, {dates} FROM body").fetchall()), typed.notes
