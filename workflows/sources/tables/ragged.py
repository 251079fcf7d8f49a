"""Lines of a CSV file that have too few cells. If one is missing in the middle, the rest land in the wrong columns."""

from collections.abc import Collection

from workflows.sources.tables.body import Body, among
from workflows.sources.tables.columns import Candidate
from workflows.sources.tables.grid import Grid
from workflows.sources.tables.schema import Correction, column_index


def make_room(grid: Grid, correction: Correction) -> None:
    """Move cells to the right of the place where a person said that one is missing."""
    for line, letter in correction.missing_cells.items():
        index = column_index(letter.upper())
        if index < grid.width - 1 and any(line in lines for width, lines in grid.lengths.items() if width < grid.width):
            moved = ", ".join(f"c{each} = c{each - 1}" for each in range(index + 1, grid.width))
            grid.db.execute(f"UPDATE grid SET c{index} = NULL, {moved} WHERE n = {line}")


def _usual_length(grid: Grid) -> int:
    return max(grid.lengths, key=lambda length: len(grid.lengths[length]), default=0)


def overrun_lines(grid: Grid, body: Body) -> list[int]:
    """Those with a cell too many, where the extra one is empty: `1,200` has pushed an empty last cell off the end."""
    usual, header = _usual_length(grid), body.block.header
    longer = [line for length, lines in grid.lengths.items() if length > usual for line in lines]
    if not longer or usual != grid.width or not header or body.block.header_row not in grid.lengths[usual]:
        return []
    return body.lines(f"{among(longer)} AND {body.inside} AND c{usual - 1} NOT NULL")


def _beside_empty_ends(
    body: Body, lines: Collection[int], present: list[Candidate], whole: Collection[int], last: Candidate | None
) -> list[int]:
    """Where empty cells at a line's end are written out, a short line has lost some other cell."""
    filled = " + ".join(f"({each.shapes.cell} NOT NULL)::INT" for each in present[:50])
    writes_them = last is None or body.lines(f"{among(whole)} AND {last.shapes.cell} IS NULL")
    return body.lines(f"{among(lines)} AND {body.inside} AND {filled} > 1") if writes_them else []


def short_lines(grid: Grid, body: Body, columns: dict[int, Candidate]) -> list[int]:
    """Those that may lack a cell in the middle. Many programs and people leave out empty cells at the end."""
    count, doubtful, usual = body.count, [], _usual_length(grid)
    for length, lines in grid.lengths.items():
        present = [each for index, each in columns.items() if index < length]
        absent = [each for index, each in columns.items() if index >= length]
        named = not body.block.header or any(body.block.header[length:])
        if len(present) > 1 and length < usual and len(lines) < len(grid.lengths[usual]):
            doubtful += _beside_empty_ends(body, lines, present, grid.lengths[usual], columns.get(usual - 1))
        if len(present) < 2 or not absent or not named:
            continue
        rows = f"{among(lines)} AND {body.inside} AND {present[-1].shapes.cell} NOT NULL"
        [(short,)] = body.db.execute(f"SELECT count(*) FROM body WHERE {rows}").fetchall()
        expected = short <= count / 2 and absent[0].shapes.filled >= (count - short) * 0.75
        # A number or a date in the last column for such things has not moved.
        pinned = present[-1].best and not any(each.best for each in absent)
        if not expected or pinned:
            misfits = [each.shapes.misfit(each.best[0].sql) for each in present if each.misfits]
            rows += f" AND ({' OR '.join(['false', *misfits])})"
        doubtful += body.lines(rows)
    return sorted(set(doubtful) - set(body.correction.missing_cells))
