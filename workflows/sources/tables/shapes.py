"""A column's values, grouped by how they are written: 1,200.50 and 3,417.25 both have the shape 9,999.99.

A million values have a handful of shapes. Python works out what each shape means, and SQL converts the values.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workflows.sources.sql.literals import literal, literals
from workflows.sources.tables.cells import NARROW, WIDE, is_placeholder, kind_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_SHAPES = 2_000


@dataclass(frozen=True)
class Shape:
    pattern: str
    count: int
    # The lowest value, so that it starts with a zero if any of them does.
    example: str


def shapes_of(db: "DuckDBPyConnection", cells: list[str], origin: str = "body") -> list["Shapes"]:
    """All the columns in two queries, since each query on a wide table is slow to start.

    `origin` is what the view `body` selects from. Asking it for one column spares binding all the others.
    """
    wide = literal(f"[{WIDE}]")
    counted = ", ".join(
        f"count({cell}), bool_or(CASE WHEN strlen({cell}) > length({cell}) THEN regexp_matches({cell}, {wide}) END)"
        for cell in cells
    )
    [counts] = db.execute(f"SELECT {counted} FROM body").fetchall()
    rows = db.execute(f"SELECT {', '.join(cells)} FROM body LIMIT {max(50_000 // len(cells), 200)}").fetchall()
    starts = [list(dict.fromkeys(row[at] for row in rows if row[at]))[:200] for at in range(len(cells))]
    return [Shapes(db, origin, *each) for each in zip(cells, counts[::2], counts[1::2], starts, strict=True)]


class Shapes:
    """One column of the view `body`."""

    def __init__(
        self, db: "DuckDBPyConnection", origin: str, cell: str, filled: int, wide: bool, start: list[str]
    ) -> None:
        self.db, self.cell, self.filled, self.start = db, cell, filled, start
        self.rows = f"(SELECT n, {cell} FROM {origin})"
        self.value = f"translate({cell}, {literal(WIDE)}, {literal(NARROW)})" if wide else cell
        self.pattern = f"translate({self.value}, '012345678', '999999999')"
        self.written: list[Shape] = []
        self.placeholders: list[Shape] = []

    def only_words(self) -> bool:
        """A quick look at the start, which spares free text the cost of grouping."""
        return {kind_of(cell) for cell in self.start} - {"empty"} == {"text"}

    def group(self) -> None:
        # translate is slow, so it sees each value once, and plain digits not at all.
        pattern = f"if(regexp_full_match({self.cell}, '[0-9]+'), repeat('9', strlen({self.cell})), {self.pattern})"
        counted = f"SELECT {self.cell}, count(*) AS times FROM {self.rows} WHERE length({self.cell}) <= 60 GROUP BY 1"
        for row in self.db.execute(
            f"""SELECT {pattern}, sum(times), min({self.value}) FROM ({counted})
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MOST_SHAPES}"""
        ).fetchall():
            shape = Shape(*row)
            (self.placeholders if is_placeholder(shape.example) else self.written).append(shape)

    @property
    def values(self) -> int:
        return self.filled - sum(shape.count for shape in self.placeholders)

    def switch(self, conversions: Mapping[Shape, str]) -> str:
        """SQL that converts each value as its shape says, and gives NULL for any other shape."""
        patterns: dict[str, list[str]] = {}
        for shape, sql in conversions.items():
            patterns.setdefault(sql, []).append(shape.pattern)
        if len(patterns) == 1 and sum(shape.count for shape in conversions) == self.filled:
            return next(iter(patterns))
        if not patterns:
            return "NULL"
        branches = " ".join(f"WHEN shape IN {literals(each)} THEN {sql}" for sql, each in patterns.items())
        # The lambda names the shape, so that it is worked out once and not once for each branch.
        return f"list_transform([{self.pattern}], lambda shape: CASE {branches} END)[1]"

    def misfit(self, converted: str) -> str:
        """The condition for a cell that holds something which the conversion loses."""
        placeholders = literals(shape.pattern for shape in self.placeholders)
        return f"CASE WHEN ({converted}) IS NULL THEN {self.pattern} NOT IN {placeholders} END"

    def one(self, select: str, where: str = "true") -> tuple[Any, ...]:
        return self.db.execute(f"SELECT {select} FROM {self.rows} WHERE {where}").fetchall()[0]

    def first(self, where: str) -> dict[str, Any]:
        row, value = self.one(f"min(n), left(arg_min({self.cell}, n), 80)", where)
        return {"row": row, "value": value}

    def having(self, shapes: list[Shape]) -> str:
        return f"{self.pattern} IN {literals(shape.pattern for shape in shapes)}"
