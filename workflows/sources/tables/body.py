"""The view `body`: a table's rows of data. Every other row of its block is listed, and can be put back."""

from collections.abc import Collection, Iterable
from pathlib import Path

from workflows.sources.notes import Note, note
from workflows.sources.sql.literals import literal
from workflows.sources.tables.grid import Grid
from workflows.sources.tables.layout import Block
from workflows.sources.tables.schema import LISTED_ROWS, Correction, ListedRow, Reason, wording_of
from workflows.sources.text import shorten


class Body:
    def __init__(self, grid: Grid, block: Block, indexes: Iterable[int], correction: Correction) -> None:
        self.db, self.block, self.correction = grid.db, block, correction
        self.cells = [f"c{index}" for index in indexes]
        self.listed: list[ListedRow] = []
        # Rows that were left out or put back. Those that are not in `listed` are in the table `unlisted`.
        self.settled: set[int] = set()
        self.has_unlisted = False
        self.inside = f"n BETWEEN {block.top} AND {block.bottom}"
        rows = f"(n BETWEEN {block.first} AND {block.last} AND n != {block.header_row} OR {self.inside})"
        if len(self.cells) < grid.width:
            self.db.execute(f"DELETE FROM grid WHERE {rows} AND coalesce({', '.join(self.cells)}) IS NULL")
        self.origin = f"grid WHERE {rows}"
        self.db.execute(f"CREATE OR REPLACE VIEW body AS FROM {self.origin}")
        outside = self.lines(f"NOT {self.inside}")
        self.leave_out([line for line in outside if line < min(block.header_row or block.top, block.top)], "above")
        self.leave_out([line for line in outside if 0 < block.header_row < line < block.top], "header")
        self.leave_out([line for line in outside if line >= block.top], "range" if correction.range else "note")

    @property
    def count(self) -> int:
        return self.db.execute("SELECT count(*) FROM body").fetchall()[0][0]

    def lines(self, where: str) -> list[int]:
        return [line for (line,) in self.db.execute(f"SELECT n FROM body WHERE {where} ORDER BY n").fetchall()]

    def has_any(self, lines: Iterable[int]) -> bool:
        """Of these rows, whether one is in the table and has not been left out."""
        gone = self.settled - {row.line for row in self.listed if row.kept}
        return any(self.block.top <= line <= self.block.bottom and line not in gone for line in lines)

    def read(self, lines: Collection[int]) -> list[tuple[int, list[str]]]:
        select = f"SELECT n, {', '.join(self.cells)} FROM body WHERE {among(lines)} ORDER BY n"
        found = self.db.execute(select).fetchall() if lines else []
        return [(line, [cell or "" for cell in cells]) for line, *cells in found]

    def text_of(self, line: int) -> str:
        [(_line, cells)] = self.read([line])
        return _joined(cells)

    def quote(self, lines: Collection[int]) -> str:
        first = self.read(sorted(lines)[:10])
        quoted = ", ".join(f"{line} ({shorten(next(filter(None, cells)), 30)})" for line, cells in first)
        return quoted + "…" * (len(lines) > len(first))

    def leave_out(self, lines: Collection[int], reason: Reason, code: str = "") -> list[Note]:
        """Take these rows out, unless a person has put them back. With a `code`, a note says so."""
        kept = self._decided(lines, self.correction.keep_rows, self.correction.keep_like)
        kept -= set(self.correction.drop_rows)
        gone = set(lines) - kept
        self._list(gone - self.settled, reason, kept=False)
        self._list(kept - self.settled, reason, kept=True)
        self.settled.update(lines)
        notes = [note(code, rows=self.quote(gone))] if gone and code else []
        if gone:
            self.db.execute(f"DELETE FROM grid WHERE {among(gone)}")
        return notes

    def undecided(self, lines: Collection[int]) -> list[int]:
        """Of some doubtful rows, those for which nobody has answered."""
        self.leave_out(self._decided(lines, [], self.correction.drop_like), "chosen")
        self.leave_out(self._decided(lines, self.correction.keep_rows, self.correction.keep_like), "doubt")
        return sorted(set(lines) - self.settled - set(self.correction.keep_rows))

    def leave_out_repeated_header(self, indexes: Iterable[int]) -> list[Note]:
        header = self.block.header
        named = [index for index in indexes if header and header[index]]
        if len(named) < 2:
            return []
        lines = self.lines(" AND ".join([self.inside, *(f"c{each} = {literal(header[each])}" for each in named[:20])]))
        self.leave_out(lines, "header")
        return [note("repeated_header", row=lines[0], count=len(lines))] if lines else []

    def _decided(self, lines: Collection[int], numbers: list[int], wordings: list[str]) -> set[int]:
        alike = {line for line, cells in self.read(lines) if wording_of(cells) in wordings} if wordings else set()
        return alike | (set(lines) & set(numbers))

    def _list(self, lines: Collection[int], reason: Reason, kept: bool) -> None:
        ordered = sorted(lines)
        for line, cells in self.read(ordered[:LISTED_ROWS]):
            text = _joined(cells)
            self.listed.append(ListedRow(line=line, reason=reason, text=text, wording=wording_of(cells), kept=kept))
        if rest := ordered[LISTED_ROWS:]:
            text = f"left(concat_ws(' · ', {', '.join(self.cells)}), 200)"
            fields = f"n AS line, '{reason}' AS reason, {text} AS text, '' AS wording, {kept} AS kept, 0 AS file"
            into = "INSERT INTO unlisted" if self.has_unlisted else "CREATE OR REPLACE TABLE unlisted AS"
            self.db.execute(f"{into} SELECT {fields} FROM body WHERE {among(rest)}")
            self.has_unlisted = True

    def save_unlisted(self, path: Path) -> Path | None:
        if not self.has_unlisted:
            return None
        self.db.execute(f"COPY (FROM unlisted ORDER BY line) TO {literal(path)} (FORMAT parquet)")
        return path


def _joined(cells: list[str]) -> str:
    return shorten(" · ".join(filter(None, cells)), 200)


def among(lines: Collection[int]) -> str:
    """SQL for the rows with these numbers. One string is parsed far sooner than a long list."""
    return f"n IN (SELECT unnest('{sorted(lines)}'::INT[]))" if lines else "false"
