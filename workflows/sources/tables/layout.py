"""Where the tables are on a sheet: under titles, above notes, and often several in a stack."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from workflows.sources import limits
from workflows.sources.notes import Note, note
from workflows.sources.tables import headers
from workflows.sources.tables.cells import TOTAL, kind_of
from workflows.sources.tables.grid import Grid
from workflows.sources.tables.schema import CellRange, Correction
from workflows.sources.tables.sheets import Row
from workflows.sources.text import shorten

LOOK_AHEAD = 60
FOOTNOTE = re.compile(
    r"(notes?|sources?|備註|附?註|注|說明|資料來源) ?\d*([:：.]|$)|(generated|exported|printed)( by| on| at| from|:|$)"
    r"|[*©※]|# |\(\w\) ",
    re.IGNORECASE,
)
RULE = re.compile(r":?[-=]+:?")
UNIT = re.compile(r"[(\[（].*[)\]）]|\S{1,5}")


@dataclass
class Block:
    """One table's place. `top` and `bottom` are its first and last rows of data."""

    top: int
    bottom: int
    left: int
    right: int
    # Its first and last rows with whatever stands around the data.
    first: int
    last: int
    header_row: int = 0
    header: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def find_blocks(grid: Grid) -> list[Block]:
    starts = [1]
    # More gaps than that are spacing, not tables.
    for row in grid.after_gaps if len(grid.after_gaps) <= 5 * limits.TABLES else []:
        if _starts_table(grid, row, previous=starts[-1]):
            starts.append(row)
    ends = [start - 1 for start in starts[1:]] + [grid.last]
    return [_block(grid, start, end) for start, end in zip(starts, ends, strict=True)]


def with_continuations(block: Block, later: list[Block], joined: bool | None) -> Block:
    """A report may repeat its header under each heading. Only a person can say whether that is still one table."""
    same = list(takewhile(lambda each: block.header and each.header == block.header, later))
    if not same or joined is False:
        return block
    if joined:
        notes = [each for each in block.notes if each.code != "rows_below"]
        return replace(block, bottom=same[-1].bottom, last=same[-1].last, notes=notes)
    return replace(block, notes=[*block.notes, note("same_header", row=same[0].header_row)])


def corrected(grid: Grid, found: Block, blocks: list[Block], correction: Correction) -> Block:
    if not correction.range and correction.header_row is None:
        return found
    if correction.range:
        cells = CellRange.parse(correction.range)
    else:
        first = correction.header_row or found.header_row or found.top
        cells = CellRange(left=0, top=first, right=grid.width - 1, bottom=None)
    header_row = cells.top if correction.header_row is None else correction.header_row
    top = max(cells.top, header_row + 1)
    end = next((block.bottom for block in blocks if block.bottom >= top), grid.last)
    if not correction.range:
        end = max(end, found.bottom)
    first, last = next(((each.first, each.last) for each in blocks if each.last >= top), (top, end))
    right = min(cells.right, grid.width - 1)
    block = Block(top, cells.bottom or end, cells.left, right, min(first, found.first), max(last, end), header_row)
    block.header = next((row for _number, row in grid.rows(header_row, header_row, 1)), [])
    if block.bottom < end:
        [(count,)] = grid.db.execute(f"SELECT count(*) FROM grid WHERE n > {block.bottom} AND n <= {end}").fetchall()
        block.notes.append(note("outside_range", range=str(cells), count=count))
    return block


def _block(grid: Grid, start: int, end: int) -> Block:
    rows = grid.rows(start, end, LOOK_AHEAD)
    at = _header_index(rows)
    number, cells = rows[at]
    body = rows[at + 1 :]
    block = Block(top=number + 1, bottom=end, left=0, right=grid.width - 1, first=start, last=end)
    if at:
        block.notes.append(note("rows_above", row=number, text=_quote(rows[:at])))
    only_words = not _typed_columns(body)
    if _fits(cells, body) or (only_words and headers.is_like_data(cells, body)):
        block.top = number
        block.notes.append(note("no_header", row=number))
    else:
        above = rows[at - 1][1] if at and rows[at - 1][0] == number - 1 else []
        block.header_row, block.header = number, _with_groups(cells, above)
        typed = _typed_columns(body)
        if body and (headers.is_unproved(cells, typed, body) or headers.may_be_record(cells, typed, body)):
            block.notes.append(note("header_unsure", row=number))
        if body and _is_second_header(body[0][1], body[1:]):
            block.top = body[0][0] + 1
            block.notes.append(note("second_header", row=body[0][0], text=_quote(body[:1])))
    _trim_footnotes(grid, block, _filled(cells), _typed_columns(body))
    return block


def _header_index(rows: list[Row]) -> int:
    """The first row that is about as wide as the table, unless a better header follows it."""
    widths = sorted(_filled(cells) for _number, cells in rows)
    usual = widths[len(widths) * 3 // 4]
    if usual == 1 and widths[-1] > 1 and widths[-2:-1] == widths[-1:]:
        usual = widths[-1]
    needed = max(min(usual, 2), usual * 0.5)
    at = next(index for index, (_number, cells) in enumerate(rows) if _filled(cells) >= needed)
    for later in range(at + 1, min(at + 8, len(rows) - 1)):
        (number, cells), body = rows[later], rows[later + 1 :]
        if cells == rows[at][1]:
            break  # The header again, as at the top of each printed page.
        after_gap = number > rows[later - 1][0] + 1
        wider = all(_is_wider(cells, each) for _number, each in rows[at:later])
        if all(each[0].startswith("# ") for _number, each in rows[:later]) and _heads(cells, body):
            return later  # Comments may have separators in them.
        unlike_data = not any(_fits(each, body) for _number, each in rows[at + 1 : later])
        short = later - at <= 2 or usual <= 2
        plain_words = all(kind_of(cell) == "text" for cell in cells if cell)
        if _heads(cells, body) and ((wider and (unlike_data or after_gap)) or (after_gap and short and plain_words)):
            return later
    return at


def _is_wider(cells: list[str], other: list[str]) -> bool:
    """A name over a group of columns is written once, or in each of them."""
    return _filled(cells) > _filled(other) or len(set(cells) - {""}) > len(set(other) - {""})


def _starts_table(grid: Grid, row: int, previous: int) -> bool:
    rows = grid.rows(row, min(grid.last, row + LOOK_AHEAD), 16)
    at = next((index for index, (_number, cells) in enumerate(rows) if _filled(cells) > 1), None)
    if at is None or at + 1 == len(rows) or any(re.match(TOTAL, cell) for cell in rows[at][1][:1]):
        return False
    header, body = rows[at][1], rows[at + 1 : at + 6]
    before = [each for each in grid.rows(previous, row - 1, LOOK_AHEAD) if _filled(each[1]) > 1]
    repeated = any(cells == header for _number, cells in before[:3])
    if len(before) < 2 or (repeated and at == 0):
        return False
    pairs = previous == 1 and max(_filled(cells) for _number, cells in before) == 2
    if pairs and (len(before) == 2 < _filled(header) or not _heads(before[0][1], before[1:])):
        return False  # Only "Exported: Monday" lines so far.
    # An amount such as 1928 is no year, unless this sheet has years for headers.
    years_across = any(_are_years_across(cells, [*before[1:], *body]) for cells in (header, before[0][1]))
    if not years_across and _fits([re.sub(r"^\d{4}$", "1", cell) for cell in header], before[1:]):
        return repeated
    return repeated or _heads(header, body)


def _are_years_across(cells: list[str], records: list[Row]) -> bool:
    """Two amounts may look like years too. They then repeat, lie far apart, or stand beside a record's own words."""
    years = {int(found[0]) for cell in cells if kind_of(cell) == "year" and (found := re.search(r"\d+", cell))}
    words = {(index, cell) for index, cell in enumerate(cells) if kind_of(cell) == "text"}
    recurs = any(words & set(enumerate(each)) for _number, each in records if each != cells)
    return len(years) > 1 and all(two - one <= 10 for one, two in pairwise(sorted(years))) and not recurs


def _trim_footnotes(grid: Grid, block: Block, width: int, typed: dict[int, str]) -> None:
    rows = grid.rows(block.top, block.bottom, LOOK_AHEAD, from_end=True)
    cut = len(rows)
    for index in range(len(rows) - 1, 0, -1):
        number, cells = rows[index]
        filled = [(column, cell) for column, cell in enumerate(cells) if cell]
        if not filled:
            continue
        column, text = filled[0]
        marked = bool(FOOTNOTE.match(text))
        if len(filled) >= width or len(filled) > (2 if marked or width > 4 else 1):
            break
        after_gap = number > rows[index - 1][0] + 1
        # A record may lack all but its name, so one cell alone makes no note.
        longest = max((len(each[column]) for _number, each in rows if _filled(each) > 1), default=40)
        long = len(text) > 40 and not any(rows[0][1][:column]) and (after_gap or cut == index + 1)
        prose = len(filled) == 1 and (column in typed or long or (after_gap and len(text) > 2 * longest + 5))
        if kind_of(text) == "text" and not re.match(TOTAL, text) and (marked or prose):
            cut = index
    if cut < len(rows):
        block.notes.append(note("rows_below", row=rows[cut][0], text=_quote(rows[cut:])))
    block.bottom = rows[cut - 1][0] if rows else block.top - 1


def _typed_columns(body: list[Row]) -> dict[int, str]:
    """The columns that mostly hold something other than words, with what they hold."""
    typed = {}
    for index, column in enumerate(zip(*(cells for _number, cells in body[:20]), strict=True)):
        kinds = Counter(kind for cell in column if (kind := kind_of(cell)) != "empty")
        if kinds["text"] * 2 < kinds.total():
            typed[index] = kinds.most_common(1)[0][0]
    return typed


def _likeness(cells: list[str], body: list[Row]) -> tuple[int, int]:
    """In how many typed columns the row is like the rows below it, and in how many it is not."""
    pairs = [(kind_of(cells[index]), kind) for index, kind in _typed_columns(body).items()]
    numbers = [cell for cell in cells if cell.isdecimal() and len(cell) < 3]
    if len(numbers) > 2 and numbers == [str(number) for number in range(1, len(numbers) + 1)] and len(body) > 1:
        months_across = not any(cell.isdecimal() for cell in cells[:1])
        if months_across:
            return 0, len(numbers)
    like = sum(own == usual or (own, usual) == ("number", "year") for own, usual in pairs)
    return like, sum(own != "empty" for own, _usual in pairs) - like


def _fits(cells: list[str], body: list[Row]) -> bool:
    like, unlike = _likeness(cells, body)
    return like > unlike


def _heads(cells: list[str], body: list[Row]) -> bool:
    like, unlike = _likeness(cells, body)
    return unlike > like * 4 and _filled(cells) * 2 > max(_filled(each) for _number, each in body[:3])


def _is_second_header(cells: list[str], body: list[Row]) -> bool:
    if _filled(cells) > 1 and all(RULE.fullmatch(cell) for cell in cells if cell):
        return True
    if cells[0] and sum(kind_of(cell) == "number" for cell in cells) in (3, 4):
        return False  # A record's few figures may happen to be 1, 2 and 3.
    like, unlike = _likeness(cells, body)
    if like or not unlike or any(re.match(TOTAL, cell) for cell in cells):
        return False
    only_units = not cells[0] and all(UNIT.fullmatch(cell) for cell in cells if cell)
    return only_units or (unlike > 1 and len(set(cells) - {""}) == _filled(cells))


def _with_groups(header: list[str], above: list[str]) -> list[str]:
    """Complete blank or repeated column names from a row of group names just above them."""
    if _filled(above) < 2:
        return header
    repeated = any(count > 1 for name, count in Counter(header).items() if name)
    names, group = [], ""
    for name, over in zip(header, above, strict=True):
        group = over or group
        names.append(f"{group} {name}".strip() if name and repeated and group != name else name or over)
    return names


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _quote(rows: list[Row]) -> str:
    return shorten(" / ".join(" ".join(filter(None, cells)) for _number, cells in rows), 160)
