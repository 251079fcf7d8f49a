"""XLSX, XLS and ODS workbooks, and the JSON in which a Google Sheet's values are kept."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from workflows.refusals import Invalid
from workflows.sources import archives, limits
from workflows.sources.notes import note
from workflows.sources.tables.lost_cells import inspect_sheet
from workflows.sources.tables.sheets import Row, Sheet


def read_workbook(path: Path, only: str) -> Iterator[Sheet]:
    import python_calamine as calamine

    archives.check_office_file(path, limits.UNPACKED_BYTES)
    try:
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
            visibility = {
                each.name: each.visible
                for each in workbook.sheets_metadata
                if each.typ == calamine.SheetTypeEnum.WorkSheet
            }
            for name in _chosen(list(visibility), only):
                sheet = inspect_sheet(path, name)
                if visibility[name] != calamine.SheetVisibleEnum.Visible:
                    sheet.notes.append(note("hidden_sheet", sheet=name))
                sheet.rows = _rows(sheet, workbook.get_sheet_by_name(name))
                yield sheet
    except calamine.PasswordError as error:
        raise archives.password_protected() from error
    except calamine.CalamineError as error:
        raise archives.broken(error) from error


def read_google_values(path: Path, only: str) -> Iterator[Sheet]:
    tabs = json.loads(path.read_bytes())
    for name in _chosen(list(tabs), only):
        sheet = Sheet(name, [])
        sheet.rows = [(number, sheet.written(row)) for number, row in enumerate(tabs[name], 1)]
        yield sheet


def _chosen(names: list[str], only: str) -> list[str]:
    if not only:
        return names
    if matching := [name for name in names if name.strip().casefold() == only.strip().casefold()]:
        return matching[:1]
    raise Invalid(
        _("There is no sheet called “%(sheet)s”. The sheets are: %(names)s.")
        % {"sheet": only, "names": ", ".join(names)}
    )


def _rows(sheet: Sheet, cells: Any) -> Iterator[Row]:
    if cells.start is None:
        return
    # Rows come from the top of the sheet, but columns only from the first one in use.
    margin = [""] * cells.start[1]
    merged = {top_left: end[0] for top_left, end in cells.merged_cell_ranges or [] if end[0] > top_left[0]}
    merge_starts: dict[int, list[int]] = {}
    for top, column in merged:
        merge_starts.setdefault(top, []).append(column)
    labels: dict[int, tuple[int, str]] = {}
    for index, row in enumerate(cells.iter_rows()):
        values = margin + row
        labels = {column: label for column, label in labels.items() if label[0] >= index}
        if labels and any(value != "" for value in values):
            for column, (_last, label) in labels.items():
                values[column] = label
            if note("merged_cells") not in sheet.notes:
                sheet.notes.append(note("merged_cells"))
        for column in merge_starts.get(index, []):
            # A merged number is not repeated: a sum would count it once for each row.
            if column < len(values) and values[column] != "" and not isinstance(values[column], int | float):
                labels[column] = (merged[index, column], values[column])
        yield index + 1, sheet.written(values)
