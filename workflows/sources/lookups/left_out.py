"""All the rows that a table left out or had put back: those kept with its description, and then those in its file."""

from typing import Any

from workflows.sources.lookups.queries import read_stored
from workflows.sources.models import Table
from workflows.sources.tables.schema import ListedRow


class LeftOut:
    """Read a slice at a time, as a Paginator does, since a range can leave out millions."""

    def __init__(self, table: Table) -> None:
        self.first, self.rest = table.left_out, table.more_left_out

    def __len__(self) -> int:
        return len(self.first) + sum(row["rest"] for row in self._select("SELECT count(*) AS rest FROM stored"))

    def __getitem__(self, span: slice) -> list[ListedRow]:
        start, stop = (max(each - len(self.first), 0) for each in (span.start, span.stop))
        later = self._select("FROM stored LIMIT ? OFFSET ?", stop - start, start) if stop else []
        return self.first[span] + [ListedRow(**row) for row in later]

    def find(self, file: int, line: int) -> ListedRow | None:
        found = [row for row in self.first if (row.file, row.line) == (file, line)] or [
            ListedRow(**row) for row in self._select("FROM stored WHERE file = ? AND line = ?", file, line)
        ]
        return next(iter(found), None)

    def _select(self, sql: str, *params: int) -> list[dict[str, Any]]:
        if not self.rest:
            return []
        result = read_stored(self.rest, sql, params)
        return [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]
