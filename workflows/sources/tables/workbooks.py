"""XLSX, XLS and ODS workbooks, and the JSON in which a Google Sheet's values are kept."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from workflows.sources import archives, limits
from workflows.sources.notes import Note, note
from workflows.sources.tables.lost_cells import inspect_sheet
from workflows.sources.tables.sheets import Row, Sheet
from workflows.support.refusals import Invalid

# Unformatted, an error comes with its explanation: “#N/A (Did not find value…)”.
GOOGLE_ERROR = re.compile(r"(#[A-Z/]+0?[!?]?)(?: \(.*\))?", re.DOTALL)
GOOGLE_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#ERROR!"}


def read_workbook(path: Path, only: str, with_hidden: bool) -> Iterator[Sheet]:
    import python_calamine as calamine

    archives.check_office_file(path, limits.UNPACKED_BYTES)
    try:
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
            hidden = {
                each.name: each.visible != calamine.SheetVisibleEnum.Visible
                for each in workbook.sheets_metadata
                if each.typ == calamine.SheetTypeEnum.WorkSheet
            }
            for name, notes in _chosen(hidden, only, with_hidden):
                sheet = inspect_sheet(path, name)
                sheet.notes += notes
                sheet.rows = _rows(sheet, workbook.get_sheet_by_name(name))
                yield sheet
    except calamine.PasswordError as error:
        raise archives.password_protected() from error
    except calamine.CalamineError as error:
        raise archives.broken(error) from error


def read_google_values(path: Path, only: str, with_hidden: bool) -> Iterator[Sheet]:
    """Each tab has its rows. One that is hidden has them under the key "hidden"."""
    tabs = json.loads(path.read_bytes())
    hidden = {name: isinstance(tab, dict) for name, tab in tabs.items()}
    for name, notes in _chosen(hidden, only, with_hidden):
        sheet = Sheet(name, [], notes=notes)
        rows = enumerate(tabs[name]["hidden"] if hidden[name] else tabs[name], 1)
        sheet.rows = [(number, _without_errors(sheet, number, sheet.written(row))) for number, row in rows]
        yield sheet


def _without_errors(sheet: Sheet, number: int, cells: list[str]) -> list[str]:
    for index, cell in enumerate(cells):
        if (error := GOOGLE_ERROR.fullmatch(cell)) and error[1] in GOOGLE_ERRORS:
            sheet.lose("error_cells", index, number, error[1])
            cells[index] = ""
    return cells


def _chosen(hidden: dict[str, bool], only: str, with_hidden: bool) -> list[tuple[str, list[Note]]]:
    """The sheets to read, each with its notes. Hidden ones come last, so that none becomes the main table."""
    names = sorted(hidden, key=hidden.__getitem__)
    if not only:
        count = sum(hidden.values())
        unread = [note("hidden_sheets", count=count)] if count and not with_hidden else []
        wanted = [name for name in names if with_hidden or not hidden[name]]
        return [(name, [note("hidden_sheet_read", sheet=name)] if hidden[name] else list(unread)) for name in wanted]
    if matching := [name for name in names if name.strip().casefold() == only.strip().casefold()]:
        return [(matching[0], [])]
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
        written = sheet.written(values)
        for column, side in sheet.sides.get(index + 1, {}).items():
            if column < len(values) and isinstance(values[column], int | float) and values[column] > 0:
                written[column] += f" {side}"
        yield index + 1, written
