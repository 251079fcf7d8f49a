"""What a person, or Claude, needs to know about each column before writing a query."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workflows.sources.notes import Note, note
from workflows.sources.sql.literals import identifier, literal
from workflows.sources.sql.values import plain
from workflows.sources.tables.schema import Column
from workflows.sources.text import fold, shorten

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_LABELS = 20_000
LISTED_LABELS = 25
SAMPLES = 5
COLUMNS_AT_ONCE = 100


def profile(db: "DuckDBPyConnection", path: Path, columns: list[Column]) -> list[Note]:
    """Fill in the columns' statistics from the Parquet file."""
    table = f"read_parquet({literal(path)})"
    if times := [identifier(column.name) for column in columns if column.type == "TIMESTAMP"]:
        # DuckDB can't hand Python a time that has a zone.
        table = f"(SELECT * REPLACE ({', '.join(f'{name}::TIMESTAMP AS {name}' for name in times)}) FROM {table})"
    if len(columns) <= COLUMNS_AT_ONCE:
        return _profile(db, table, columns)
    # Each query takes time in proportion to its table's width, and there is one for each column.
    notes = []
    for at in range(0, len(columns), COLUMNS_AT_ONCE):
        some = columns[at : at + COLUMNS_AT_ONCE]
        names = ", ".join(identifier(column.name) for column in some)
        db.execute(f"CREATE TABLE some_columns AS SELECT {names} FROM {table}")
        notes += _profile(db, "some_columns", some)
        db.execute("DROP TABLE some_columns")
    return notes


def _profile(db: "DuckDBPyConnection", table: str, columns: list[Column]) -> list[Note]:
    notes = []
    for column, statistics in zip(columns, _statistics(db, table, columns), strict=True):
        name = identifier(column.name)
        column.filled, column.distinct, low, high, column.days = statistics
        if column.type != "VARCHAR":
            column.min, column.max = plain(low), plain(high)
        filled = f"{table} WHERE {name} NOT NULL"
        if column.distinct > (MOST_LABELS if column.type == "VARCHAR" else 2 * LISTED_LABELS):
            samples = db.execute(f"SELECT {name} FROM {filled} LIMIT {SAMPLES}").fetchall()
        else:
            samples = db.execute(f"SELECT {name}, count(*) FROM {filled} GROUP BY 1 ORDER BY 2 DESC, 1").fetchall()
            column.distinct = len(samples)
            column.similar = _similar([label for label, _count in samples]) if column.type == "VARCHAR" else []
        column.distinct = min(column.distinct, column.filled)
        samples = samples if len(samples) <= LISTED_LABELS else samples[:SAMPLES]
        column.samples = [shorten(row[0]) if isinstance(row[0], str) else plain(row[0]) for row in samples]
        if column.similar:
            labels = "; ".join(" / ".join(f"“{label}”" for label in group) for group in column.similar[:5])
            notes.append(note("similar_labels", column.name, labels=labels))
    return notes


def _statistics(db: "DuckDBPyConnection", table: str, columns: list[Column]) -> list[tuple[Any, ...]]:
    selected = []
    for column in columns:
        name = identifier(column.name)
        days = f"count(DISTINCT {name}::DATE)" if column.type in ("DATE", "TIMESTAMP") else "NULL"
        selected.append(f"count({name}), approx_count_distinct({name}), min({name}), max({name}), {days}")
    [found] = db.execute(f"SELECT {', '.join(selected)} FROM {table}").fetchall()
    return [found[at : at + 5] for at in range(0, len(found), 5)]


def _similar(labels: list[str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for label in labels:
        if len(label) <= 80:
            groups.setdefault(re.sub(r"\s+|[.。]$", "", fold(label)), []).append(label)
    return [group for group in groups.values() if len(group) > 1][:50]
