"""A sheet's cells as text in DuckDB: table `grid`, with the row number `n` and columns c0, c1, …"""

import csv
import io
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.sql.literals import literal
from workflows.sources.tables.sheets import Row, Sheet
from workflows.sources.text import clean, shorten
from workflows.support.refusals import Invalid

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def workbench(folder: Path, threads: int = 2) -> Iterator["DuckDBPyConnection"]:
    """A database for one import, which spills to the folder rather than grow."""
    import duckdb

    config: dict = {"memory_limit": "600MB", "threads": threads, "temp_directory": str(folder / "spill")}
    with duckdb.connect(config={**config, "autoinstall_known_extensions": False}) as db:
        db.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
        try:
            yield db
        except duckdb.OutOfMemoryException as error:
            raise Invalid(_("This table needs more memory than an import may use. Split the file.")) from error


@dataclass
class Grid:
    db: "DuckDBPyConnection"
    width: int
    last: int
    after_gaps: list[int]
    # In a CSV file, the rows that have each number of cells, counting empty ones.
    lengths: dict[int, "array[int]"] = field(default_factory=lambda: defaultdict(lambda: array("i")))

    def rows(self, first: int, last: int, limit: int, from_end: bool = False) -> list[Row]:
        """Rows that are not blank, in the order of the sheet."""
        found = self.db.execute(
            f"FROM grid WHERE n BETWEEN {first} AND {last} ORDER BY n {'DESC' if from_end else ''} LIMIT {limit}"
        ).fetchall()
        return sorted((row[0], [cell or "" for cell in row[1:]]) for row in found)

    def excerpt(self, around: int) -> list[Row]:
        """The cells near a table's top as they are written, from which a user can tell where it really starts."""
        rows = self.rows(1, around - 1, 8, from_end=True) + self.rows(around, self.last, 16)
        return [(number, [shorten(cell, 40) for cell in cells[:40]]) for number, cells in rows]


def load(db: "DuckDBPyConnection", sheet: Sheet, folder: Path) -> Grid | None:
    grid = Grid(db, width=0, last=0, after_gaps=[])
    staged = folder / "grid.csv"
    rows = _filled_rows(sheet, grid)
    with staged.open("w", encoding="utf-8", newline="") as file:
        while batch := list(islice(rows, 500)):
            file.write(clean(_as_csv(batch)).replace("\r\n", "\n").replace("\r", "\n"))
    if not grid.last:
        return None
    columns = ", ".join(["n: 'INTEGER'", *(f"c{index}: 'VARCHAR'" for index in range(grid.width))])
    longest = 8 * limits.CELL_CHARACTERS
    db.execute(
        f"""CREATE OR REPLACE TABLE grid AS FROM read_csv({literal(staged)}, columns={{{columns}}}, header=false,
        auto_detect=false, delim=',', quote='"', escape='"', new_line='\\n', null_padding=true, parallel=false,
        max_line_size={longest}, buffer_size={2 * longest})"""
    )
    staged.unlink()
    return grid


def _as_csv(rows: list[list[str]]) -> str:
    # Joining is several times as fast as the csv module, and right unless a cell has a quotation mark.
    text = "".join(['"' + '","'.join(row) + '"\n' for row in rows])
    if text.count('"') == 2 * sum(map(len, rows)):
        return text
    csv.writer(output := io.StringIO(), lineterminator="\n").writerows(rows)
    return output.getvalue()


def _filled_rows(sheet: Sheet, grid: Grid) -> Iterator[list[str]]:
    for number, cells in sheet.rows:
        row = [str(number), *map(str.strip, cells)]
        while row[-1] == "":
            row.pop()
        if len(row) == 1:
            continue
        if number > grid.last + 1 and grid.last:
            grid.after_gaps.append(number)
        grid.last = number
        if sheet.separator:
            grid.lengths[len(cells)].append(number)
        if len(row) > grid.width + 1:
            grid.width = len(row) - 1
        if number > limits.ROWS + 1 or grid.width > limits.COLUMNS:
            raise too_large()
        yield row


def too_large() -> Invalid:
    return Invalid(
        _("A table may have %(rows)s rows and %(columns)s columns. Split this file.")
        % {"rows": f"{limits.ROWS:,}", "columns": f"{limits.COLUMNS:,}"}
    )
