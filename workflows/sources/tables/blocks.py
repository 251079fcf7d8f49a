"""From one block of a sheet to a typed Parquet file."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from django.utils.translation import gettext as _

from workflows.sources.notes import Note, note
from workflows.sources.sql.literals import identifier, literal
from workflows.sources.tables import ragged, sides
from workflows.sources.tables.body import Body, among
from workflows.sources.tables.cells import TOTAL_HINT, kind_of
from workflows.sources.tables.columns import Candidate, consider, decide
from workflows.sources.tables.grid import Grid
from workflows.sources.tables.layout import Block
from workflows.sources.tables.profile import profile
from workflows.sources.tables.schema import CellRange, Column, Correction, ReadTable, column_letters
from workflows.sources.tables.shapes import shapes_of
from workflows.sources.tables.sheets import Sheet
from workflows.sources.text import shorten
from workflows.support.refusals import Invalid

# The notes that quote the rows left out for each reason, and are untrue once one is put back.
QUOTING = {"above": "rows_above", "header": "second_header", "note": "rows_below"}


def read_block(grid: Grid, sheet: Sheet, block: Block, number: int, correction: Correction, path: Path) -> ReadTable:
    """Write the table to `path`."""
    db, notes = grid.db, list(block.notes)
    excerpt = grid.excerpt(block.header_row or block.top)
    ragged.make_room(grid, correction)
    names = _names(grid, block, correction, notes)
    body = Body(grid, block, names, correction)
    notes += body.leave_out_repeated_header(names)
    body.leave_out(correction.drop_rows, "chosen")

    candidates = _consider(body, sheet, names, correction)
    if count := body.count:
        notes += _leave_out_summaries(body, sheet, [_likeliest(each, sheet) for each in candidates.values()])
    if body.count < count:
        candidates = _consider(body, sheet, names, correction)
    if short := body.undecided(ragged.short_lines(grid, body, candidates)):
        notes.append(note("short_rows", row=short[0], count=len(short), text=body.text_of(short[0])).about(short))
    if long := body.undecided(ragged.overrun_lines(grid, body)):
        notes.append(note("long_rows", row=long[0], count=len(long)).about(long))
    notes += _about_lost_cells(sheet, body, names)
    if hidden := body.lines(among(sheet.hidden_rows)):
        notes.append(note("hidden_rows", count=len(hidden)))
    put_back = {QUOTING.get(row.reason) for row in body.listed if row.kept}
    notes = [each for each in notes if each.code not in put_back]
    present = {name.casefold() for name in names.values()}
    notes += [note("correction_unused", name=name) for name in correction.types if name.casefold() not in present]

    selected = _typed(sheet, body, candidates, notes)
    columns = [column for column, _sql in selected]
    expressions = ", ".join(f"{sql} AS {identifier(column.name)}" for column, sql in selected)
    [(count,)] = db.execute(f"COPY (SELECT {expressions} FROM body) TO {literal(path)} (FORMAT parquet)").fetchall()
    notes += profile(db, path, columns) if count else [note("no_rows")]
    notes += sides.unsigned_amounts(db, path, columns)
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
        excerpt=excerpt,
        left_out=sorted(body.listed, key=lambda row: row.line),
        more_left_out=body.save_unlisted(path.with_suffix(".left-out")),
    )


def _names(grid: Grid, block: Block, correction: Correction, notes: list[Note]) -> dict[int, str]:
    """The name of each column in use. One with neither a name nor values is not a column."""
    rows = f"n BETWEEN {block.top} AND {block.bottom} AND NOT {among(correction.drop_rows)}"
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
        if index > last_named and not any(each.code == "long_rows" for each in notes):
            [(lines,)] = grid.db.execute(f"SELECT list(n) FROM grid WHERE {rows} AND c{index} NOT NULL").fetchall()
            # A stray separator moves every cell after it. In a workbook, the cell was simply typed there.
            if grid.lengths and len(lines) * 2 <= block.bottom - block.top + 1:
                notes.append(note("long_rows", row=min(lines), count=len(lines)).about(lines))
            else:
                notes.append(note("beyond_header", names[index], row=min(lines)))
    if not names:
        raise Invalid(_("That range is empty. Choose one that has cells in it."))
    return names


def unique(name: str, taken: list[str]) -> str:
    """SQL does not tell names apart by case."""
    folded = {each.casefold() for each in taken}
    candidates = (name if count == 1 else f"{name}_{count}" for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate.casefold() not in folded)


def _consider(body: Body, sheet: Sheet, names: dict[int, str], correction: Correction) -> dict[int, Candidate]:
    wanted = {name.casefold(): reading for name, reading in correction.types.items()}
    shapes = shapes_of(body.db, body.cells, body.origin)
    return {
        index: consider(name, each, wanted.get(name.casefold()), sheet.epoch, index in sheet.numeric)
        for (index, name), each in zip(names.items(), shapes, strict=True)
    }


def _likeliest(column: Candidate, sheet: Sheet) -> Candidate:
    """Between semicolons, 1.234 is added up as thousands, although a person is still asked about it."""
    whole = [each for each in column.best if each.type == "BIGINT"]
    return replace(column, best=whole) if whole and sheet.separator == ";" else column


def _leave_out_summaries(body: Body, sheet: Sheet, columns: list[Candidate]) -> list[Note]:
    """Totals, and the headings and remarks between a report's groups."""
    from workflows.sources.tables import looks, totals  # They load numpy.

    choice = body.correction.totals
    found = totals.Totals()
    if choice != "keep":
        found = totals.find(looks.look_at(body.db, columns, body.count), sheet.hidden_rows)
    shared = _beside_records(body, found.sure)
    found = totals.Totals(found.sure - shared, found.doubtful | shared)
    remarks, headings = _lone_cells(body, columns, found.sure | found.doubtful)
    notes = body.leave_out(remarks, "note", "remarks_left_out")
    notes += body.leave_out(found.sure | found.doubtful if choice == "drop" else found.sure, "total", "totals_left_out")
    for code, lines in (("totals", [] if choice == "drop" else found.doubtful), ("headings", headings)):
        if asked := body.undecided(lines):
            notes.append(note(code, rows=body.quote(asked)).about(asked))
    return notes


def _beside_records(body: Body, totals: set[int]) -> set[int]:
    """Where an empty column parts two tables, the total of one may share its row with a record of the other."""
    gaps = [at for at, (left, right) in enumerate(pairwise(body.cells), 1) if int(right[1:]) > int(left[1:]) + 1]

    def is_record(cells: list[str]) -> bool:
        kinds = set(map(kind_of, cells))
        return "number" in kinds and not kinds.isdisjoint(("text", "date"))

    return {
        line
        for line, cells in (body.read(totals) if gaps else [])
        for halves in ((cells[:gap], cells[gap:]) for gap in gaps)
        if all(map(is_record, halves)) and not all(any(re.search(TOTAL_HINT, cell) for cell in each) for each in halves)
    }


def _lone_cells(body: Body, columns: list[Candidate], totals: set[int]) -> tuple[list[int], list[int]]:
    """Rows of one cell: remarks, if it is words where a number or a date belongs; and what may be headings."""
    if len(columns) < 2:
        return [], []
    # Summed in tens, since DuckDB limits how deep an expression may be.
    filled = [f"({cell} NOT NULL)::INT" for cell in body.cells]
    lone = " + ".join(f"({' + '.join(filled[at : at + 10])})" for at in range(0, len(filled), 10))
    lone += f" = 1 AND {body.inside}"
    lines = set(body.lines(lone)) - totals
    if not lines:
        return [], []
    misfits = " OR ".join(["false", *(each.shapes.misfit(each.best[0].sql) for each in columns if each.misfits)])
    words = f"{lone} AND regexp_matches(coalesce({', '.join(body.cells)}), '\\pL\\pL')"
    remarks = lines & set(body.lines(f"{words} AND ({misfits})"))
    texts = f"{words} AND coalesce({', '.join(['NULL', *(each.shapes.cell for each in columns if each.best)])}) IS NULL"
    apart = set(body.lines("n - 1 NOT IN (SELECT n FROM body)")) | {line + 1 for line in totals}
    if any(each.holds("number") for each in columns):
        apart |= set(body.lines(f"n > (SELECT max(n) FROM body WHERE NOT ({lone}))"))
    return sorted(remarks), sorted(lines & apart & set(body.lines(texts)))


def _about_lost_cells(sheet: Sheet, body: Body, names: dict[int, str]) -> list[Note]:
    notes, left_out = [], {row.line for row in body.listed if not row.kept}
    for (code, index), cells in sheet.lost.items():
        inside = [each for each in cells if body.block.top <= each[0] <= body.block.last and each[0] not in left_out]
        if inside and index in names:
            line, value = inside[0]
            notes.append(
                note(code, names[index], cell=f"{column_letters(index)}{line}", value=value, count=len(inside))
            )
    return notes


def _typed(sheet: Sheet, body: Body, candidates: dict[int, Candidate], notes: list[Note]) -> list[tuple[Column, str]]:
    settled = {each.best[0].reading for each in candidates.values() if len(each.best) == 1}
    names, selected = [each.name for each in candidates.values()], []
    for index, candidate in candidates.items():
        misfits_name = unique(f"{candidate.name} (text)", names)
        typed = decide(candidate, settled, sheet.separator, index in sheet.numeric, misfits_name)
        column = typed.selected[0][0]
        column.letter = column_letters(index)
        if candidate.holds("number") and column.type != "VARCHAR" and not column.unit:
            shown = {unit for unit, lines in sheet.units.get(index, {}).items() if body.has_any(lines)}
            notes += _give_unit(column, shown)
        selected += typed.selected
        notes += typed.notes
    return selected


def _give_unit(column: Column, shown: set[str]) -> list[Note]:
    """From the units in its cells' formats. An amount may lack its sign, but a percentage may not."""
    units = sorted(shown if "%" in shown else shown - {""})
    if len(units) > 1:
        return [note("mixed_units", column.name, units=", ".join(unit or "–" for unit in units))]
    column.unit = "".join(units)
    return []
