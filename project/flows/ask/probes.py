"""Finding out what a query's result rests on, by running it again over an altered view of its table.

This needs no understanding of the SQL: if leaving out a month, or merging two labels, changes the result, it matters.
"""

import json
from dataclasses import dataclass
from typing import Any

from workflows import Evidence, Invalid, State, query

SECONDS = 5


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@dataclass
class Probe:
    state: State
    evidence: Evidence
    for_claude: bool

    @property
    def sql(self) -> str:
        return self.evidence.query

    def run(self, sql: str, **options: Any) -> Evidence:
        return query(self.state, sql, for_claude=self.for_claude, keep=False, seconds=SECONDS, **options)

    def changes_with(self, table: str, *, select: str = "*", where: str = "true") -> bool:
        before = self.evidence.result
        if before["truncated"]:
            return True
        view = f"WITH {quoted(table)} AS (SELECT {select} FROM main.{quoted(table)} WHERE {where})"
        try:
            after = self.run(f"{view} FROM (\n{self.sql.rstrip().rstrip(';')}\n)", max_rows=100_000).result
        except (Invalid, TimeoutError):  # Some valid queries can't be nested. Warning needlessly is the safer mistake.
            return True
        return _comparable(before["rows"]) != _comparable(after["rows"])


def _comparable(rows: list[list[Any]]) -> list[str]:
    return sorted(json.dumps([f"{cell:.9g}" if isinstance(cell, float) else cell for cell in row]) for row in rows)
