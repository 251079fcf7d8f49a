"""Amounts that have no sign, because another column says whether each is a debit or a credit."""

from itertools import pairwise, permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workflows.sources.notes import Note, note
from workflows.sources.sql.literals import identifier, literal
from workflows.sources.tables.names import suggested_by
from workflows.sources.tables.schema import Column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Bookkeeping's marks for the two sides. Any other labels are known by what they do to a running balance.
MARKS = [
    {"dr", "cr", "db", "debit", "credit", "dbit", "crdt"},
    *map(set, ("dc", "+-", "借貸贷")),
    {"借方", "貸方", "贷方"},
]
MOST_LABELS = 6
MOST_COLUMNS = 8
ROWS_TRIED = 200


def unsigned_amounts(db: "DuckDBPyConnection", path: Path, columns: list[Column]) -> list[Note]:
    """`columns` have their statistics."""
    labels = [each for each in columns if each.type == "VARCHAR" and 2 <= each.distinct <= MOST_LABELS]
    labels = sorted(labels, key=lambda each: not _has_marks(each))[:MOST_COLUMNS]
    numbers = [each for each in columns if each.reading.startswith("number") and each.filled]
    numbers = [each for each in numbers if suggested_by(each.name) not in ("code", "date")][-MOST_COLUMNS:]
    if not labels or not numbers or (len(numbers) < 2 and not _has_marks(labels[0])):
        return []
    names = [each.name for each in labels + numbers]
    select = f"SELECT {', '.join(map(identifier, names))} FROM read_parquet({literal(path)}) LIMIT {ROWS_TRIED}"
    cells = dict(zip(names, zip(*db.execute(select).fetchall(), strict=True), strict=True))
    unsigned = [each.name for each in numbers if isinstance(each.min, int | float) and each.min >= 0]
    found: dict[str, str] = {}
    for label in labels:
        sides = cells[label.name]
        amounts = [
            amount.name
            for amount, balance in permutations(numbers, 2)
            if amount.name in unsigned and _moves_both_ways(sides, cells[amount.name], cells[balance.name])
        ]
        if not amounts and _has_marks(label):
            amounts = [name for name in unsigned if not _is_one_sided(sides, cells[name], label.filled)]
        found = dict.fromkeys(amounts, label.name) | found
    return [note("unsigned", amount, sides=label) for amount, label in found.items()]


def _has_marks(column: Column) -> bool:
    labels = {str(each).casefold().rstrip(".") for each in column.samples}
    return len(labels) > 1 and any(labels <= marks for marks in MARKS)


def _is_one_sided(sides: tuple[Any, ...], amounts: tuple[Any, ...], count: int) -> bool:
    """As a column of debits alone is. Only a table that was tried whole can show it."""
    return count <= ROWS_TRIED and len({side for side, amount in zip(sides, amounts, strict=True) if amount}) < 2


def _moves_both_ways(sides: tuple[Any, ...], amounts: tuple[Any, ...], balances: tuple[Any, ...]) -> bool:
    """Whether each amount raises or lowers the balance as its label says, with the oldest row first or last."""
    rows = [row for row in zip(sides, amounts, balances, strict=True) if row[2] is not None]
    for ordered in (rows, rows[::-1]):
        steps = [(side, amount, after - before[2]) for before, (side, amount, after) in pairwise(ordered) if amount]
        moves = [(side, step > 0) for side, amount, step in steps if abs(abs(step) - amount) < 0.005]
        ways = dict(moves)
        if len(moves) >= max(3, len(steps) * 0.8) and len(ways) == len(set(moves)) and len(set(ways.values())) == 2:
            return True
    return False
