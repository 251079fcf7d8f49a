"""A SELECT's result as a Parquet file with the database's own types, and that file as a table."""

import json
from collections import Counter
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.databases.address import Address
from workflows.sources.databases.selection import Selection
from workflows.sources.notes import Note, note
from workflows.sources.sql.literals import identifier, literal
from workflows.sources.tables.grid import workbench
from workflows.sources.tables.profile import profile
from workflows.sources.tables.schema import Column, Reading, ReadTable, column_letters
from workflows.sources.text import clean, shorten
from workflows.support.refusals import Invalid

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DECIMAL_DIGITS = 38
_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?"
# DuckDB's casts are lenient: they would round 1.5 to a whole number, and drop a date's time or a time's offset.
EXACTLY = {
    "BOOLEAN": "[01tf]|true|false",
    "BIGINT": r"-?\d+",
    "DECIMAL": r"-?\d+(\.\d+)?",
    "DATE": _DAY,
    "TIME": _CLOCK,
    "TIMESTAMP": f"{_DAY}([ T]{_CLOCK})?",
    "TIMESTAMPTZ": rf"{_DAY}[ T]{_CLOCK}(Z|[+-]\d\d(:\d\d){{0,2}})?",
}
READINGS: dict[str, Reading] = {
    "BIGINT": "number",
    "DECIMAL": "number",
    "DOUBLE": "number",
    "DATE": "date",
    "TIMESTAMP": "date",
    "BOOLEAN": "boolean",
}


def fetch(address: Address, sql: str, staged: Path, seconds: float) -> Selection:
    """Write the rows to `staged`, and give the rest. The database is let go before any slower work."""
    driver = import_module(f"workflows.sources.databases.{address.scheme}")
    with driver.select(address, sql, seconds) as selection:
        names = _names(selection)
        _stage(selection, staged)
    return replace(selection, names=names, rows=[])


def write_snapshot(staged: Path, selection: Selection, to: Path) -> None:
    """The file carries its own notes, and the same result always gives the same bytes."""
    names, notes = selection.names, [note("account_may_write")] * selection.account_may_write
    with workbench(to.parent, threads=1) as db:
        cells = ", ".join(f"replace(cells[{index + 1}], chr(0), '\ufffd') AS c{index}" for index in range(len(names)))
        db.execute(
            f"""SET TimeZone = 'UTC'; CREATE TABLE staged AS SELECT {cells} FROM read_json({literal(staged)},
            format='newline_delimited', records=false, columns={{cells: 'VARCHAR[]'}})"""
        )
        selected = [
            f"c{index}::{_type_of(db, f'c{index}', name, types, notes)} AS {identifier(name)}"
            for index, (name, types) in enumerate(zip(names, selection.types, strict=True))
        ]
        carried = literal(json.dumps([each.model_dump() for each in notes]))
        db.execute(
            f"COPY (SELECT {', '.join(selected)} FROM staged) TO {literal(to)} "
            f"(FORMAT parquet, KV_METADATA {{notes: {carried}}})"
        )


def read_snapshot(path: Path, folder: Path) -> ReadTable:
    with workbench(folder) as db:
        db.execute("SET TimeZone = 'UTC'")
        file = literal(path)
        [(carried, rows)] = db.execute(
            f"SELECT decode(value), (SELECT count(*) FROM read_parquet({file})) FROM parquet_kv_metadata({file})"
        ).fetchall()
        notes, columns = [Note(**each) for each in json.loads(carried)], []
        for name, stored, *_rest in db.execute(f"DESCRIBE FROM read_parquet({file})").fetchall():
            # A query gives such a column as the time on its reader's clock.
            kind = stored.removesuffix(" WITH TIME ZONE")
            notes += [note("zoned", name)] * (kind != stored)
            columns.append(Column(name=name, type=kind, reading=READINGS.get(kind.partition("(")[0], "text")))
        notes += profile(db, path, columns)
    cells = f"A1:{column_letters(len(columns) - 1)}{rows + 1}"
    return ReadTable(sheet="", block=1, range=cells, header_row=1, rows=rows, columns=columns, notes=notes, path=path)


def _names(selection: Selection) -> list[str]:
    names = [" ".join(clean(name).split()) for name in selection.names]
    if not names or not all(names):
        raise Invalid(_("Every column needs a name. Give it one with AS."))
    if len(names) > limits.COLUMNS:
        raise _too_large()
    [(folded, count)] = Counter(map(str.casefold, names)).most_common(1)
    if count > 1:
        raise Invalid(_("Several columns are called “%(name)s”. Give each its own name with AS.") % {"name": folded})
    return names


def _stage(selection: Selection, path: Path) -> None:
    size, as_json = 0, json.JSONEncoder(ensure_ascii=False, default=lambda binary: f"\\x{binary.hex()}").encode
    with path.open("wb") as file:
        for number, row in enumerate(selection.rows, 1):
            size += (written := file.write(as_json(row).encode() + b"\n"))
            is_long = written > limits.CELL_CHARACTERS and any(len(cell or "") > limits.CELL_CHARACTERS for cell in row)
            if number > limits.ROWS or size > limits.FILE_BYTES or is_long:
                raise _too_large()


def _type_of(db: "DuckDBPyConnection", cell: str, name: str, types: list[str], notes: list[Note]) -> str:
    misfit = None
    for kind in types:
        if kind == "VARCHAR":
            return kind
        exact = f"regexp_full_match({cell}, {literal(EXACTLY.get(kind, '.*'))})"
        if kind == "DECIMAL":
            [(scale,)] = db.execute(f"SELECT max(length(split_part({cell}, '.', 2))) FROM staged").fetchall()
            kind = f"DECIMAL({DECIMAL_DIGITS}, {min(scale or 0, DECIMAL_DIGITS)})"
            exact += f" AND length(split_part({cell}, '.', 2)) <= {DECIMAL_DIGITS}"
        fits = f"{exact} AND TRY_CAST({cell} AS {kind}) NOT NULL"
        found = db.execute(f"SELECT {cell} FROM staged WHERE {cell} NOT NULL AND NOT ({fits}) LIMIT 1").fetchall()
        if not found:
            return kind
        misfit = found[0][0]
    if misfit is not None:
        notes.append(note("kept_as_text", name, value=shorten(misfit, 60)))
    return "VARCHAR"


def _too_large() -> Invalid:
    problem = _(
        "A result may have %(rows)s rows, %(columns)s columns and %(size)s MB, with %(characters)s characters in a "
        "cell. Select less."
    )
    most = {"rows": limits.ROWS, "columns": limits.COLUMNS, "characters": limits.CELL_CHARACTERS}
    most["size"] = limits.FILE_BYTES // limits.MEGABYTE
    return Invalid(problem % {name: f"{number:,}" for name, number in most.items()})
