"""How each row of a table looks beside the others: its figures, its words and its empty cells."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from workflows.sources.sql.literals import literal
from workflows.sources.tables.cells import TOTAL, TOTAL_HINT
from workflows.sources.tables.columns import Candidate
from workflows.sources.tables.sums import Figures, in_last_places

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# A total shows in any few of its columns, and every column that is compared is held in memory.
MOST_FIGURES = 6_000_000
MOST_COLUMNS = 40
MOST_LABEL_COLUMNS = 4


@dataclass
class Looks:
    lines: np.ndarray
    figures: Figures
    has_figures: np.ndarray
    says_total: np.ndarray
    hints_total: np.ndarray
    # It has at most one label, and lacks something by which records are described.
    bare: np.ndarray
    unlabelled: np.ndarray
    dated: np.ndarray
    # It has a name in a column that records leave empty, as a level of an outline does.
    outlines: np.ndarray
    # For each of the first columns of text, the same number for rows that have the same label.
    groupings: list[np.ndarray]

    def only(self, rows: np.ndarray) -> "Looks":
        """As if the other rows were not in the sheet, and had left no gaps."""
        figures = replace(self.figures.only(rows), breaks=np.searchsorted(rows, self.figures.breaks))
        by_row = {name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return Looks(figures=figures, groupings=[each[rows] for each in self.groupings], **by_row)


def look_at(db: "DuckDBPyConnection", columns: list[Candidate], count: int) -> Looks:
    """The rows of the view `body`, of which there are `count`."""
    numeric = [each for each in columns if each.holds("number")]
    described = [each for each in columns if not each.holds("number")][:MOST_COLUMNS]
    # Amounts tend to stand to the right of the numbers that identify a row.
    numeric = numeric[-min(MOST_COLUMNS, max(MOST_FIGURES // count, 3)) :]
    worded = [each for each in described + numeric if not each.best or each.misfits]
    usual = [each for each in described if each.shapes.filled * 2 >= count]
    selected = {
        "n": "n",
        "word": f"greatest({', '.join(['0', *(_word(each.shapes.cell) for each in worded)])})::TINYINT",
        "labels": f"({' + '.join(['0', *(f'({_label(each)})::INT' for each in described + numeric)])})::TINYINT",
        "lacks": " + ".join(["0", *(f"({_lacks(each)})::BIGINT * {1 << bit}" for bit, each in enumerate(usual))]),
        "aside": " OR ".join(["false", *(_written(each) for each in described if each not in usual)]),
        "dated": " OR ".join(["false", *(f"NOT ({_lacks(each)})" for each in usual if each.holds("date"))]),
    }
    found = db.execute(
        f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in selected.items())} FROM body"
    ).fetchnumpy()
    lines, word, labels, lacks, aside, dated = (np.asarray(found[name]) for name in selected)

    values, gaps = np.zeros((count, len(numeric)), order="F"), np.zeros(count, dtype=np.int64)
    has_figures = np.zeros(count, dtype=bool)
    for index, each in enumerate(numeric):
        sql = f"SELECT coalesce(({each.best[0].sql})::DOUBLE, 'nan') AS figure FROM body"
        column = np.asarray(db.execute(sql).fetchnumpy()["figure"])
        values[:, index], empty = in_last_places(column), np.isnan(column)
        has_figures |= ~empty
        gaps |= empty * (empty.mean() <= 0.5)

    bare = (lacks > 0) & (labels <= 1) & ~dated
    unlabelled = bare & (labels == 0)
    odd = (lacks > 0) | (gaps > 0)
    shape = np.select([unlabelled, bare, odd, dated, labels > 1], [8, 5, 2, -4, -2], 0)
    # A record's title may end in “total”, so such a hint counts for less in a row that is whole.
    support = shape + np.select([word == 2, (word == 1) & (shape >= 0), word == 1], [10, 4, 2], 0)
    looks = np.unique(lacks.astype(np.int64) * 64 + support + 4 + 32 * (word == 1), return_inverse=True)[1]
    steps = np.array([max(np.gcd.reduce(np.abs(each).clip(max=2**53).astype(np.int64)), 1) for each in values.T])
    breaks = np.flatnonzero((np.diff(lines) > 1) | ~has_figures[:-1] | ~has_figures[1:]) + 1
    figures = Figures(values, steps, support.astype(np.int8), looks, breaks)
    outlines = bare & aside & (word == 0)
    groupings = [_grouping(db, each) for each in [each for each in usual if not each.best][:MOST_LABEL_COLUMNS]]
    return Looks(lines, figures, has_figures, word == 2, word == 1, bare, unlabelled, dated, outlines, groupings)


def _grouping(db: "DuckDBPyConnection", column: Candidate) -> np.ndarray:
    hashes = db.execute(f"SELECT hash({column.shapes.cell}) AS label FROM body").fetchnumpy()["label"]
    return np.unique(np.asarray(hashes), return_inverse=True)[1].astype(np.int32)


def _word(cell: str) -> str:
    # The cheap test comes first, since the other is slow on a million rows.
    hint, total = literal(TOTAL_HINT), literal(TOTAL)
    return f"CASE WHEN regexp_matches({cell}, {hint}) THEN if(regexp_matches({cell}, {total}), 2, 1) ELSE 0 END"


def _written(column: Candidate) -> str:
    return f"coalesce({column.shapes.cell}, '-') NOT IN ('-', '–', '—')"


def _label(column: Candidate) -> str:
    if not column.holds("number"):
        return _written(column)
    return f"({column.shapes.misfit(column.best[0].sql)}) IS TRUE" if column.misfits else "false"


def _lacks(column: Candidate) -> str:
    return f"({column.best[0].sql}) IS NULL" if column.misfits else f"NOT ({_written(column)})"
