"""Periods that a query compares, and that its table covers only in part."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from django.utils.translation import gettext as _

from project.flows.ask.probes import Probe, quoted
from project.flows.ask.records import Caveat, Period

DAY = timedelta(days=1)
MOST_PROBES = 4
ROW_SPANS = {"month": range(28, 32), "quarter": range(89, 93), "year": range(365, 367)}
# How a query shows that it divides time, finest first.
GRAINS = {
    "week": r"\b(?:year)?week(?:ofyear)?\s*\(|'weeks?'|\(\s*week\s+from|%[WUV]",
    "month": r"\b(?:month(?:name)?|last_day)\s*\(|'months?'|\(\s*month\s+from"
    r"|%-?[mbB](?![-/ ]?%-?d)|, ?7\s*\)|'\d{4}-\d\d-?%?'",
    "quarter": r"\bquarter\s*\(|'quarters?'|\(\s*quarter\s+from",
    "year": r"\b(?:iso)?year\s*\(|'years?'|\(\s*year\s+from|'%Y'",
}


@dataclass(frozen=True)
class Stretch:
    first: date
    last: date

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    def shared_with(self, other: "Stretch") -> int:
        return max(0, Stretch(max(self.first, other.first), min(self.last, other.last)).length)


class Coverage:
    """The days that one date column covers. Weekends, or the days between monthly rows, are not holes in it."""

    def __init__(self, probe: Probe, table: str, column: str) -> None:
        self.probe, self.table, self.day = probe, table, f"{quoted(column)}::DATE"
        counts = f'SELECT {self.day} AS "day", count(*) AS "rows" FROM {quoted(table)} WHERE {self.day} NOT NULL'
        evidence = probe.run(f"{counts} GROUP BY 1 ORDER BY 1", max_rows=100_000)
        self.url = evidence.url
        self.rows = {date.fromisoformat(day): count for day, count in evidence.result["rows"]}
        days = list(self.rows)
        self.whole = Stretch(days[0], days[-1])
        gaps = sorted((after - before).days for before, after in pairwise(days)) or [1]
        self.usual_gap = gaps[(len(gaps) - 1) * 9 // 10]
        self.holes = [
            Stretch(before + DAY, after - DAY)
            for before, after in pairwise(days)
            if (after - before).days > max(7, 4 * self.usual_gap)
        ]
        # A row a month stands for its whole month.
        if grain := next((name for name, gaps in ROW_SPANS.items() if self.usual_gap in gaps), None):
            periods = list(_divided(self.whole, grain))
            self.whole, self.usual_gap = Stretch(periods[0].first, periods[-1].last), 1

    def covered(self, period: Stretch) -> int:
        return period.shared_with(self.whole) - sum(period.shared_with(hole) for hole in self.holes)

    def is_partial(self, period: Stretch) -> bool:
        return period.length - self.covered(period) >= self.usual_gap

    def ends_before(self, day: date) -> bool:
        return (day - self.whole.last).days >= self.usual_gap

    def caveat(self, asked: Period | None) -> Caveat | None:
        periods = self._periods(asked)
        # A period with no rows can't be told from one that the query ignores, except by being named in it.
        partial = [period for period in periods if self.is_partial(period)]
        edges = partial if len(partial) <= MOST_PROBES else partial[: MOST_PROBES // 2] + partial[-MOST_PROBES // 2 :]
        used = [period for period in edges if self._is_used(period)]
        if not used:
            return None
        opening = _("“%(table)s” covers these dates only in part, so comparing their totals may mislead.")
        return Caveat(" ".join([opening % {"table": self.table}, *map(self._worded, used)]), self.url)

    def _periods(self, asked: Period | None) -> list[Stretch]:
        sql = self.probe.sql
        grain = next((name for name, pattern in GRAINS.items() if re.search(pattern, sql, re.IGNORECASE)), None)
        bounds = _bounds(sql)
        if not grain and len(bounds) == 1 and re.search(r"(?i)\b(?:case|filter|union|count_if)\b", sql):
            grain = "month" if bounds[0].day == 1 else None
        self.named = [Stretch(first, after - DAY) for first, after in pairwise(bounds)]
        if asked and asked.first <= asked.last and not self.named:
            self.named = [Stretch(asked.first, asked.last)]
        yesterday = self.probe.state.now.date() - DAY
        if (
            not self.named
            and re.search(r"(?i)current_(date|time)|\b(now|today)\(", sql)
            and self.ends_before(yesterday)
        ):
            self.named = [Stretch(self.whole.last + DAY, yesterday)]
        if not grain:
            return self.named
        beyond = [period for period in self.named if not self.covered(period)]
        return [period for period in _divided(self.whole, grain) if self.covered(period)] + beyond

    def _is_used(self, period: Stretch) -> bool:
        if period in self.named:
            return True
        outside = f"{self.day} IS NULL OR {self.day} NOT BETWEEN '{period.first}' AND '{period.last}'"
        return self.probe.changes_with(self.table, where=outside)

    def _worded(self, period: Stretch) -> str:
        covered = self.covered(period)
        rows = sum(count for day, count in self.rows.items() if period.first <= day <= period.last)
        values = {"first": period.first, "last": period.last, "covered": covered, "days": period.length}
        if not covered:
            return _("From %(first)s to %(last)s it has no data.") % values
        words = _("From %(first)s to %(last)s it covers %(covered)d of %(days)d days, with %(rate)s rows a day.")
        return words % {**values, "rate": f"{rows / covered:,.1f}"}


def _bounds(sql: str) -> list[date]:
    """The first day of each period that the SQL writes out, and the day after each one's last."""
    bounds = set()
    for operator, text in re.findall(r"(?i)(<=|>=|<|>|between|and)\s*(?:date|timestamp)?\s*'(\d{4}-\d\d-\d\d)", sql):
        with suppress(ValueError, OverflowError):
            bounds.add(date.fromisoformat(text) + (DAY if operator.lower() in ("<=", ">", "and") else timedelta()))
    return sorted(bounds)


def _divided(whole: Stretch, grain: str) -> Iterator[Stretch]:
    months = {"month": 1, "quarter": 3, "year": 12}.get(grain)
    day = whole.first
    first = date(day.year, (day.month - 1) // months * months + 1, 1) if months else day - DAY * day.weekday()
    # The year 9999 stands for "never" in many tables, and has no year after it.
    while first <= whole.last and first.year < date.max.year:
        year, month = divmod(first.year * 12 + first.month - 1 + (months or 0), 12)
        after = date(year, month + 1, 1) if months else first + 7 * DAY
        yield Stretch(first, after - DAY)
        first = after
