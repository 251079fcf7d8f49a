"""Reads generated tables, and counts those that come out wrong with no question on what is wrong.

Run it as `python -m benchmarks.misreads [COUNT [FIRST SEED]]`. It exits with 1 if there is any.
"""

import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import django
import duckdb

from benchmarks.dressed_tables import dressed
from workflows.sources.tables.reader import read_tables

# The questions on which rows a table has.
OF_ROWS = {"totals", "headings", "same_header", "no_header", "header_unsure", "short_rows", "long_rows"}


@dataclass
class Verdict:
    asked: set[str]
    wrong: list[str]
    silently_wrong: list[str]


def judge(seed: int) -> Verdict:
    """Every cell of every record is compared, which is stricter than comparing sums."""
    file = dressed(seed)
    with tempfile.TemporaryDirectory() as name:
        (path := Path(name) / "original").write_bytes(file.content)
        table = read_tables(path, file.filename, Path(name))[0]
        rows = duckdb.execute("FROM read_parquet(?)", [str(table.path)]).fetchall()
    found = {column.name: [row[index] for row in rows] for index, column in enumerate(table.columns)}
    doubts = [note for note in table.notes if note.level != "info" and note.code != "similar_labels"]
    asked = {note.code for note in doubts}
    wrong = [
        name
        for name, cells in file.columns.items()
        if found.get(name) != [float(cell) if isinstance(cell, Decimal) else cell for cell in cells]
    ]
    count = len(next(iter(file.columns.values())))
    excused = "which_encoding" in asked or (len(rows) != count and asked & OF_ROWS)
    unremarked = [name for name in wrong if len(rows) != count or not any(note.column == name for note in doubts)]
    return Verdict(asked, wrong, [] if excused else unremarked)


def main(count: int = 10_000, first: int = 0) -> int:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    outcomes: Counter[str] = Counter()
    questions: Counter[str] = Counter()
    for seed in range(first, first + count):
        verdict = judge(seed)
        if verdict.silently_wrong:
            print(f"Seed {seed} is silently misread in: {', '.join(verdict.silently_wrong)}", flush=True)
        asked = "asked, and needed the answer" if verdict.wrong else "asked, though read right"
        outcomes["silently misread" if verdict.silently_wrong else asked if verdict.asked else "read right"] += 1
        questions.update(verdict.asked)
    for name, times in [*outcomes.most_common(), *questions.most_common()]:
        print(f"{times:>6} {name}")
    return int(bool(outcomes["silently misread"]))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
