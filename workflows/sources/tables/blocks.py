"""From one block of a sheet to a typed Parquet file."""

from pathlib import Path

from django.utils.translation import gettext as _

from workflows.refusals import Invalid
from workflows.sources.notes import Note, note
from workflows.sources.sql.quoting import identifier, literal
from workflows.sources.tables import totals
from workflows.sources.tables.columns import consider, decide
from workflows.sources.tables.grid import Grid
from workflows.sources.tables.layout import Block
from workflows.sources.tables.profile import profile
from workflows.sources.tables.schema import CellRange, Column, Correction, ReadTable, column_letters
from workflows.sources.tables.shapes import Shapes
from workflows.sources.tables.sheets import Sheet
from workflows.sources.text import shorten

# Each row's number in the sheet. Names are trimmed, so no column of a file can be called this.
LINE = '" line"'


def read_block(grid: Grid, sheet: Sheet, block: Block, number: int, correction: Correction, path: Path) -> ReadTable:
    """Write the table to `path`, and leave its rows with their numbers in the view `typed`."""
    db, notes = grid.db, list(block.notes)
    rows = f"n BETWEEN {block.top} AND {block.bottom}"
    names = _names(grid, block, rows, notes)
    body = totals.Body(
        db, [f"c{index}" for index in names], rows + _without_repeated_header(grid, block, names, rows, notes)
    )

    if correction.totals == "drop" or (not correction.totals and body.ends_with_its_total()):
        notes += body.leave_out(body.labelled)
    columns = _type_columns(grid, sheet, names, correction, body.labelled, notes)
    unlabelled = totals.unlabelled(db, columns, LINE)
    if correction.totals == "drop":
        notes += body.leave_out(unlabelled)
    elif (body.labelled or unlabelled) and any(column.type in ("BIGINT", "DOUBLE") for column in columns):
        notes.append(note("totals", rows=body.describe(body.labelled + unlabelled)))

    typed = f"SELECT * EXCLUDE ({LINE}) FROM typed"
    [(count,)] = db.execute(f"COPY ({typed}) TO {literal(path)} (FORMAT parquet)").fetchall()
    notes += profile(db, path, columns) if count else [note("no_rows")]
    top = CellRange.parse(correction.range).top if correction.range else block.header_row or block.top
    return ReadTable(
        sheet=sheet.name,
        block=number,
        range=str(CellRange(left=min(names), top=top, right=max(names), bottom=max(block.bottom, top))),
        header_row=block.header_row,
        rows=count,
        columns=columns,
        notes=notes,
        path=path,
    )


def _names(grid: Grid, block: Block, rows: str, notes: list[Note]) -> dict[int, str]:
    """The name of each column in use. One with neither a name nor values is not a column."""
    indexes = range(block.left, block.right + 1)
    selected = ", ".join(["count(*)", *(f"count(c{index})" for index in indexes)])
    [(_total, *counts)] = grid.db.execute(f"SELECT {selected} FROM grid WHERE {rows}").fetchall()
    last_named = max((index for index, name in enumerate(block.header) if name), default=grid.width)
    names: dict[int, str] = {}
    for index, count in zip(indexes, counts, strict=True):
        written = shorten(" ".join(block.header[index].split()), 200) if block.header else ""
        if not written and not count:
            continue
        names[index] = unique(written or f"column_{column_letters(index)}", list(names.values()))
        if written and names[index] != written:
            notes.append(note("renamed", names[index], name=written))
        if index > last_named:
            [(row,)] = grid.db.execute(f"SELECT min(n) FROM grid WHERE {rows} AND c{index} NOT NULL").fetchall()
            notes.append(note("beyond_header", names[index], row=row))
    if not names:
        raise Invalid(_("That range is empty. Choose one that has cells in it."))
    return names


def unique(name: str, taken: list[str]) -> str:
    """SQL does not tell names apart by case."""
    folded = {each.casefold() for each in taken}
    candidates = (name if count == 1 else f"{name}_{count}" for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate.casefold() not in folded)


def _without_repeated_header(grid: Grid, block: Block, names: dict[int, str], rows: str, notes: list[Note]) -> str:
    named = [index for index in names if block.header and block.header[index]]
    if len(named) < 2:
        return ""
    repeat = " AND ".join(f"c{index} = {literal(block.header[index])}" for index in named[:20])
    [(row, count)] = grid.db.execute(f"SELECT min(n), count(*) FROM grid WHERE {rows} AND {repeat}").fetchall()
    if not count:
        return ""
    notes.append(note("repeated_header", row=row, count=count))
    return f" AND ({repeat}) IS NOT TRUE"


def _type_columns(
    grid: Grid, sheet: Sheet, names: dict[int, str], correction: Correction, total_rows: list[int], notes: list[Note]
) -> list[Column]:
    wanted = {name.casefold(): reading for name, reading in correction.types.items()}
    present = {name.casefold() for name in names.values()}
    notes += [note("correction_unused", name=name) for name in correction.types if name.casefold() not in present]
    candidates = {
        index: consider(name, Shapes(grid.db, f"c{index}"), wanted.get(name.casefold()))
        for index, name in names.items()
    }
    settled = {each.best[0].reading for each in candidates.values() if len(each.best) == 1}
    selected = []
    for index, candidate in candidates.items():
        misfits_name = unique(f"{candidate.name} (text)", list(names.values()))
        typed = decide(candidate, settled, sheet.separator, index in sheet.numeric, misfits_name, total_rows)
        selected += typed.selected
        notes += typed.notes
    expressions = ", ".join(f"{sql} AS {identifier(column.name)}" for column, sql in selected)
    grid.db.execute(f"CREATE OR REPLACE VIEW typed AS SELECT body.n AS {LINE}, {expressions} FROM body")
    return [column for column, _sql in selected]
