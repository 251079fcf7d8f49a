"""Rows that add up other rows, and so would be counted twice."""

from itertools import product
from typing import TYPE_CHECKING

from workflows.sources.notes import Note, note
from workflows.sources.sql.quoting import identifier, literal
from workflows.sources.tables.cells import TOTAL
from workflows.sources.tables.schema import Column
from workflows.sources.text import shorten

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Totals with no such label are looked for only in reports, not in long lists of records.
REPORT_ROWS = 300


class Body:
    """The view `body`: a table's rows of data, less any totals that are left out."""

    def __init__(self, db: "DuckDBPyConnection", cells: list[str], where: str) -> None:
        self.db, self.cells = db, cells
        self.where = f"{where} AND coalesce({', '.join(cells)}) NOT NULL"
        self.db.execute(f"CREATE OR REPLACE VIEW body AS FROM grid WHERE {self.where}")
        # A cheap test first, since the pattern is slow on a million rows.
        hint = literal("(?i)total|sum|gesamt|[計计和]")
        says_so = [
            f"(regexp_matches({cell}, {hint}) AND regexp_matches({cell}, {literal(TOTAL)}))" for cell in cells[:4]
        ]
        self.labelled: list[int] = [
            row for (row,) in db.execute(f"SELECT n FROM body WHERE {' OR '.join(says_so)}").fetchall()
        ]

    def ends_with_its_total(self) -> bool:
        """Whether the last row alone is labelled as a total, and really is the sum of a column."""
        if len(self.labelled) != 1 or self.db.execute("SELECT max(n) FROM body").fetchall() != [tuple(self.labelled)]:
            return False
        [last] = self.labelled
        for cell, mark in product(self.cells, ".,"):
            number = f"try_cast(replace(regexp_replace({cell}, '[^-0-9{mark}]', '', 'g'), ',', '.') AS DOUBLE)"
            if not (total := self.db.execute(f"SELECT {number} FROM body WHERE n = {last}").fetchall()[0][0]):
                continue
            [(rest,)] = self.db.execute(f"SELECT sum({number}) FROM body WHERE n < {last}").fetchall()
            if rest and abs(total - rest) <= abs(total) * 1e-4:
                return True
        return False

    def leave_out(self, rows: list[int]) -> list[Note]:
        if not rows:
            return []
        told = note("totals_left_out", rows=self.describe(rows))
        self.where += f" AND n NOT IN ({', '.join(map(str, rows))})"
        self.db.execute(f"CREATE OR REPLACE VIEW body AS FROM grid WHERE {self.where}")
        self.labelled = sorted(set(self.labelled) - set(rows))
        return [told]

    def describe(self, rows: list[int]) -> str:
        first = ", ".join(map(str, sorted(set(rows))[:10]))
        found = self.db.execute(
            f"SELECT n, coalesce({', '.join(self.cells)}) FROM body WHERE n IN ({first}) ORDER BY n"
        )
        return ", ".join(f"{row} ({shorten(label, 30)})" for row, label in found.fetchall()) + "…" * (
            len(set(rows)) > 10
        )


def unlabelled(db: "DuckDBPyConnection", columns: list[Column], line: str) -> list[int]:
    """Rows of `typed` whose figures are the sums of the rows just above or below them."""
    numeric = [f"coalesce({identifier(each.name)}, 0)" for each in columns if each.type in ("BIGINT", "DOUBLE")]
    rows = db.execute(f"SELECT {', '.join([line, *numeric[:30]])} FROM typed LIMIT {REPORT_ROWS + 1}").fetchall()
    if not numeric or not 3 <= len(rows) <= REPORT_ROWS:
        return []
    subtotals = _sums_of_neighbours(rows)
    # A grand total is the sum of its neighbours only once the subtotals among them are gone.
    return subtotals + (
        _sums_of_neighbours([row for row in rows if row[0] not in subtotals]) if 0 < len(subtotals) < len(rows) else []
    )


def _sums_of_neighbours(rows: list[tuple]) -> list[int]:
    import numpy as np

    values = np.array(rows, dtype=float)[:, 1:]
    running = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
    found = []
    for index, row in enumerate(values):
        # Small numbers add up by chance.
        telling = np.abs(row) >= 100
        above, below = running[index] - running[: max(index - 1, 0)], running[index + 3 :] - running[index + 1]
        sums = np.vstack([above, below])
        if telling.sum() == 1:
            sums = np.vstack([above[:1], below[-1:]]) if index in (0, len(values) - 1) and len(rows) > 4 else sums[:0]
        matches = np.isclose(sums[:, telling], row[telling], rtol=1e-6).sum(axis=1)
        if telling.any() and (matches >= max(telling.sum() * 0.6, min(telling.sum(), 2))).any():
            found.append(rows[index][0])
    return found
