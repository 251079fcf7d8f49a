"""Rows that add up other rows, and so would be counted twice."""

from typing import TYPE_CHECKING

from workflows.sources.sql.quoting import identifier, literal
from workflows.sources.tables.cells import TOTAL
from workflows.sources.tables.schema import Column
from workflows.sources.text import shorten

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Totals with no such label are looked for only in reports, not in long lists of records.
REPORT_ROWS = 300


def labelled(cells: list[str]) -> str:
    """The condition for a row that calls itself a total."""
    return "(" + " OR ".join(f"regexp_matches({cell}, {literal(TOTAL)})" for cell in cells[:4]) + ") IS TRUE"


def closing_total(db: "DuckDBPyConnection", cells: list[str]) -> int | None:
    """The last row of `body`, if it alone is labelled as a total and really is the sum of a column."""
    [(count, row, last)] = db.execute(
        "SELECT count_if(is_total), max(n) FILTER (is_total), max(n) FROM body"
    ).fetchall()
    if count != 1 or row != last:
        return None
    for cell in cells:
        for mark in ".,":
            number = f"try_cast(replace(regexp_replace({cell}, '[^-0-9{mark}]', '', 'g'), ',', '.') AS DOUBLE)"
            [(total, rest)] = db.execute(
                f"SELECT sum({number}) FILTER (is_total), sum({number}) FILTER (NOT is_total) FROM body"
            ).fetchall()
            if total and rest and abs(total - rest) <= abs(total) * 1e-4:
                return row
    return None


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


def describe(db: "DuckDBPyConnection", cells: list[str], where: str) -> str:
    rows = db.execute(f"SELECT n, coalesce({', '.join(cells)}) FROM body WHERE {where} ORDER BY n LIMIT 11").fetchall()
    return ", ".join(f"{number} ({shorten(label or '', 30)})" for number, label in rows[:10]) + ("…" * (len(rows) > 10))
