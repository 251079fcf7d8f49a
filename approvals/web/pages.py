"""Pages of a long list, at the same cost however long it grows."""

from typing import Any

from django.db.models import QuerySet

SIZE = 50
COUNTED = 500


class Page:
    """Counts no further than `COUNTED` rows past itself. A number beyond the end gives the first page."""

    def __init__(self, rows: QuerySet[Any], number: str | None) -> None:
        self.number = max(int(number), 1) if number and number.isdecimal() and len(number) < 8 else 1
        self.rows = list(rows[self._skipped : self._skipped + SIZE])
        if not self.rows and self.number > 1:
            self.number, self.rows = 1, list(rows[:SIZE])
        self.first, self.last = self._skipped + 1, self._skipped + len(self.rows)
        limit = self._skipped + COUNTED
        total = rows.order_by().values("pk")[: limit + 1].count() if len(self.rows) == SIZE else self.last
        self.total, self.has_more_than_total = min(total, limit), total > limit
        self.previous, self.next = self.number - 1, self.number + 1 if total > self.last else 0

    @property
    def _skipped(self) -> int:
        return (self.number - 1) * SIZE
