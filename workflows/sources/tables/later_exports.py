"""Adding a later export to a table: a row whose key is known replaces the earlier one, and the rest are added."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.notes import note
from workflows.sources.sql.literals import identifier, literal
from workflows.sources.tables.corrections import MAIN
from workflows.sources.tables.grid import too_large, workbench
from workflows.sources.tables.profile import profile
from workflows.sources.tables.reader import read_tables
from workflows.sources.tables.schema import Column, Correction, ReadTable
from workflows.support.refusals import Invalid

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Notes that stay true of the earlier rows.
LASTING = {
    *("day_or_month", "decimal_or_thousands", "number_or_date", "number_or_code", "order_assumed", "mixed_values"),
    *("misfits", "mixed_units", "error_cells", "unsaved_formulas", "header_unsure", "no_header", "beyond_header"),
    *("credit_or_crore", "unsigned"),
}
# Notes on the rows of one file, each of which has its own answer.
OF_ONE_FILE = {"totals", "headings", "short_rows", "long_rows", "same_header", "which_encoding", "which_separator"}


def append(
    table: ReadTable, path: Path, filename: str, key: str, folder: Path, sheet: str, correction: Correction, number: int
) -> ReadTable:
    """`number` is 1 for the first file that is appended to the table."""
    # The new file is read as the table was, or a day without leading zeros would turn codes into numbers.
    types = {column.name: column.reading for column in table.columns if column.filled and not column.misfits_of}
    like_table = correction.model_copy(update={"types": correction.types | types})
    new = read_tables(path, filename, folder, sheet, {MAIN: like_table})[0]
    columns = _merged_columns(table, new)
    key = key_column(table.columns, key)
    with workbench(folder) as db, tempfile.NamedTemporaryFile(dir=folder, suffix=".parquet", delete=False) as output:
        for view, part in (("earlier", table), ("later", new)):
            present = {column.name.casefold(): identifier(column.name) for column in part.columns}
            selected = ", ".join(
                f"{present.get(each.name.casefold(), 'NULL')}::{each.type} AS {identifier(each.name)}"
                for each in columns
            )
            db.execute(f"CREATE VIEW {view} AS SELECT {selected} FROM read_parquet({literal(part.path)})")
            _check_key(db, view, key)
        name = identifier(key)
        kept = f"FROM earlier WHERE {name} NOT IN (SELECT {name} FROM later)"
        merged = Path(output.name)
        [(rows,)] = db.execute(f"COPY ({kept} UNION ALL FROM later) TO {literal(merged)} (FORMAT parquet)").fetchall()
        if rows > limits.ROWS:
            raise too_large()
        added = rows - table.rows
        notes = [note("appended", key=key, added=added, updated=new.rows - added)]
        if fresh := [column.name for column in columns[len(table.columns) :] if not column.misfits_of]:
            notes.append(note("new_columns", names=", ".join(fresh)))
        settled = ("similar_labels", "correction_unused", "header_unsure", "no_header")
        notes += [
            each.model_copy(update={"file": number if each.code in OF_ONE_FILE else 0})
            for each in new.notes
            if each.code not in settled
        ]
        said = {(each.code, each.column) for each in notes}
        notes += [each for each in table.notes if each.code in LASTING and (each.code, each.column) not in said]
        notes += [each for each in table.notes if each.code in OF_ONE_FILE]
        notes += profile(db, merged, columns)
        more = _more_left_out(db, table, new, number)
    left_out = table.left_out + [row.model_copy(update={"file": number}) for row in new.left_out]
    fields = {"rows": rows, "columns": columns, "notes": notes, "path": merged}
    return table.model_copy(update=fields | {"left_out": left_out, "more_left_out": more})


def _more_left_out(db: "DuckDBPyConnection", table: ReadTable, new: ReadTable, number: int) -> Path | None:
    if not new.more_left_out:
        return table.more_left_out
    both = new.path.with_suffix(".all-left-out")
    earlier = f"FROM read_parquet({literal(table.more_left_out)}) UNION ALL" if table.more_left_out else ""
    later = f"SELECT * REPLACE ({number} AS file) FROM read_parquet({literal(new.more_left_out)})"
    db.execute(f"COPY ({earlier} {later}) TO {literal(both)} (FORMAT parquet)")
    return both


def key_column(columns: list[Column], key: str) -> str:
    for column in columns:
        if column.name.casefold() == key.strip().casefold():
            return column.name
    raise Invalid(
        _("The table has no column “%(key)s” to match on. Its columns are: %(names)s.")
        % {"key": key, "names": ", ".join(column.name for column in columns)}
    )


def _merged_columns(table: ReadTable, new: ReadTable) -> list[Column]:
    arriving = {column.name.casefold(): column for column in new.columns}
    if missing := [each.name for each in table.columns if each.name.casefold() not in arriving and not each.misfits_of]:
        raise Invalid(
            _("This file lacks columns that the table has: %(names)s. Export them too, or replace the table.")
            % {"names": ", ".join(missing)}
        )
    columns = []
    for old in table.columns:
        later = arriving.pop(old.name.casefold(), old)
        types = {old.type, later.type}
        if old.filled and len(types) > 1 and types not in ({"BIGINT", "DOUBLE"}, {"DATE", "TIMESTAMP"}):
            raise Invalid(
                _("In this file, “%(column)s” can be read in two ways. Set the column's exact type, then append again.")
                % {"column": old.name}
            )
        wider = later if not old.filled or later.type in ("DOUBLE", "TIMESTAMP") else old
        columns.append(wider.model_copy(update={"name": old.name}))
    return columns + list(arriving.values())


def _check_key(db: "DuckDBPyConnection", view: str, key: str) -> None:
    name = identifier(key)
    bad = db.execute(f"SELECT {name} FROM {view} GROUP BY 1 HAVING count(*) > 1 OR {name} IS NULL LIMIT 1").fetchall()
    if not bad:
        return
    if bad[0][0] is None:
        problem = _("Some rows have no usable “%(key)s”, so they can't be matched. Choose another key column.")
    elif view == "later":
        problem = _("In this file, several rows have %(value)s as their “%(key)s”. A key must be unique.")
    else:
        problem = _("In the table, several rows have %(value)s as their “%(key)s”. Choose a column that is unique.")
    raise Invalid(problem % {"key": key, "value": bad[0][0]})
