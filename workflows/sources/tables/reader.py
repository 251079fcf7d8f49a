"""Reading every table in a file."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from workflows.sources import archives, limits
from workflows.sources.files import GOOGLE_VALUES
from workflows.sources.tables import grid as grids
from workflows.sources.tables import layout
from workflows.sources.tables.blocks import read_block
from workflows.sources.tables.corrections import MAIN
from workflows.sources.tables.delimited import read_delimited
from workflows.sources.tables.schema import Correction, ReadTable
from workflows.sources.tables.sheets import Sheet
from workflows.sources.tables.workbooks import read_google_values, read_workbook
from workflows.support.refusals import Invalid

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FRONT_MATTER = re.compile(
    r"(?i)\s*(notes?|read ?me|cover.*|(table of )?contents|about|info|metadata|說明|目錄|封面|備註)\s*"
)


def read_tables(
    path: Path, filename: str, folder: Path, sheet: str = "", corrections: Mapping[str, Correction] | None = None
) -> list[ReadTable]:
    """Write each table as Parquet in the folder. The main table comes first."""
    # On a small file, waking a second thread for each query costs more than it saves.
    with grids.workbench(folder, threads=1 if path.stat().st_size < limits.MEGABYTE else 2) as db:
        corrections = corrections or {}
        whole = corrections.get(MAIN, Correction())
        tables = _main_first(list(_tables(db, sheets_of(path, filename, sheet, whole), folder, corrections)))
        if not tables[0].main and MAIN in corrections:  # No table stood out, so the first is the main one.
            for_first = {**corrections, tables[0].key: corrections[MAIN]}
            tables = list(_tables(db, sheets_of(path, filename, sheet, whole), folder, for_first))
        return tables


def sheets_of(path: Path, filename: str, only: str, correction: Correction) -> Iterable[Sheet]:
    if filename.endswith(GOOGLE_VALUES):
        return read_google_values(path, only, correction.hidden_sheets)
    with path.open("rb") as file:
        # By content, because exports are often named .xls or .csv whatever they hold.
        if file.read(4) in (b"PK\x03\x04", archives.COMPOUND_FILE):
            return read_workbook(path, only, correction.hidden_sheets)
    return [read_delimited(path, correction)]


def _tables(
    db: "DuckDBPyConnection", sheets: Iterable[Sheet], folder: Path, corrections: Mapping[str, Correction]
) -> Iterator[ReadTable]:
    count, main_seen = 0, False
    for sheet in sheets:
        grid = grids.load(db, sheet, folder)
        if not grid:
            continue
        blocks = layout.find_blocks(grid)
        covered = 0
        for number, found in enumerate(blocks, 1):
            main = not main_seen and _could_be_main(sheet, sum(map(bool, found.header)) or grid.width)
            main_seen |= main
            correction = corrections.get(MAIN if main else f"{sheet.name}#{number}")
            if correction is None and covered >= found.bottom > 0:
                continue  # The user stretched an earlier table over this one.
            correction = correction or Correction()
            count += 1
            if count > limits.TABLES:
                raise Invalid(_("A file may hold %(count)s tables. Choose one sheet.") % {"count": limits.TABLES})
            found = layout.with_continuations(found, blocks[number:], correction.joined)
            block = layout.corrected(grid, found, blocks, correction)
            covered = block.bottom if block.top <= found.bottom else covered
            with tempfile.NamedTemporaryFile(dir=folder, suffix=".parquet", delete=False) as output:
                table = read_block(grid, sheet, block, number, correction, Path(output.name))
            table.main = main
            table.notes += sheet.notes if number == 1 else []
            yield table


def _could_be_main(sheet: Sheet, width: int) -> bool:
    hidden = any(each.code == "hidden_sheet_read" for each in sheet.notes)
    return width > 1 and not hidden and not FRONT_MATTER.fullmatch(sheet.name)


def _main_first(tables: list[ReadTable]) -> list[ReadTable]:
    if not tables:
        raise Invalid(_("This file is empty. Export or save it again."))
    return sorted(tables, key=lambda table: not table.main)
