"""Whether the data can be trusted and the condition holds. No model has a say. The set-up page previews with this."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from django.utils.translation import gettext as _

from project.flows.ask import percents
from project.flows.watch import periods
from project.flows.watch.periods import Period
from project.flows.watch.series import NotToday, Table, Unjudgeable, arrange
from project.flows.watch.terms import Check

MOST_ROWS = 10_000
UNDATED_DAYS = 7
# So that a weekend with no new rows is not reported.
GRACE = timedelta(days=2)
ONE_ROW = re.compile(r"(?i)\blimit\s+1[\s;]*$")
AGGREGATE = re.compile(r"(?i)\b(?:count|sum|avg|min|max|median)\s*\(")
MAY_GIVE_MORE = re.compile(r"(?is)\b(?:group\s+by|over|union|unnest|(?:un)?pivot|select\b.*\bselect)\b")

# "unsure": the period is over if its date is its end, and not if that is its start. It is judged, with a warning.
Progress = Literal["over", "unfinished", "unsure"]


@dataclass(frozen=True)
class Finding:
    name: str
    value: Decimal | None
    before: Decimal | None
    # None where a figure is missing.
    holds: bool | None

    @property
    def change(self) -> Decimal | None:
        """In percent."""
        return (self.value - self.before) / abs(self.before) * 100 if self.before and self.value is not None else None


@dataclass(frozen=True)
class Verdict:
    table: Table
    periods: list[Period]
    latest: Progress
    findings: list[Finding]
    left_out: Period | None
    # The figures are a table's percentages, in which 12% is 0.12.
    in_shares: bool
    # The latest period that has figures though it has not begun, as when fiscal quarters run ahead of the calendar's.
    ahead: Period | None

    def where(self, holds: bool | None) -> list[Finding]:
        return [finding for finding in self.findings if finding.holds is holds]


def last_updated(result: dict[str, Any], described: dict[str, Any]) -> datetime | None:
    """The newest of the tables read, because one that is only looked up in may rightly never change."""
    read = [table for table in described["tables"] if table["name"] in result["tables"]]
    return max((datetime.fromisoformat(table["as_of"]) for table in read), default=None)


def shares_in(sql: str, result: dict[str, Any], described: dict[str, Any]) -> list[str]:
    read = [table for table in described["tables"] if table["name"] in result["tables"]]
    units = {column["name"]: column["unit"] for table in read for column in table["columns"]}
    return sorted(percents.shares(sql, result["columns"], units))


def judge(
    check: Check, result: dict[str, Any], updated_at: datetime | None, now: datetime, shares: Sequence[str] = ()
) -> Verdict:
    """`now` is in the owner's zone. Raises `Unjudgeable`."""
    if updated_at is None:
        raise Unjudgeable(_("The query reads no table, so there is nothing to watch."))
    if result["truncated"]:
        raise Unjudgeable(_("The query gives too many rows to judge. Add them up with GROUP BY."))
    table, today = arrange(check, result, now.tzinfo), periods.wall_clock(now)
    if check.compares_periods and len(result["rows"]) <= 1 and _gives_one_row(check.sql):
        raise Unjudgeable(_("A change needs a column of periods, such as dates, with at least two of them."))
    if not result["rows"]:
        raise NotToday(_("The query gave no rows. To watch for rows appearing, count them."))
    every = sorted({when for figures in table.series.values() for when in figures if when})
    if every and every[-1].is_dated:
        begun, latest = _begun(check, table, every, today)
    else:
        begun, latest = every, "over"
        if now - updated_at > timedelta(days=check.stale_after_days or UNDATED_DAYS):
            day = f"{updated_at.astimezone(now.tzinfo):%Y-%m-%d}"
            raise NotToday(_("The data is stale: it was last updated on %(day)s.") % {"day": day})

    filled = _filled(table)
    left_out, ahead = None, max((when for when in filled if when > begun[-1]), default=None)
    if latest == "unfinished" and check.finished_only:
        begun, left_out, latest = begun[:-1], begun[-1], "over"
        if not begun:
            raise NotToday(_("No period in the query's result is over yet."))
    if check.compares_periods and len(begun) < 2:
        raise NotToday(_("A change needs a column of periods, such as dates, with at least two of them."))

    findings = []
    for name, figures in table.series.items():
        value, before = figures.get(begun[-1] if begun else None), figures.get(begun[-2]) if begun[1:] else None
        findings.append(Finding(name, value, before, _holds(check, value, before)))
    if all(finding.holds is None for finding in findings):
        raise NotToday(_("The figure to judge is empty in “%(column)s”.") % {"column": table.figure_column})
    return Verdict(table, begun, latest, findings, left_out, table.figure_column in shares, ahead)


def _gives_one_row(sql: str) -> bool:
    return bool(ONE_ROW.search(sql) or (AGGREGATE.search(sql) and not MAY_GIVE_MORE.search(sql)))


def _filled(table: Table) -> set[Period]:
    return {when for figures in table.series.values() for when, value in figures.items() if when and value}


def _begun(check: Check, table: Table, every: list[Period], today: datetime) -> tuple[list[Period], Progress]:
    """The dated periods that can be judged, and how far the latest has got. Raises `NotToday` if it is too old."""
    step = periods.length(every)
    mark = check.dates_mark or periods.marked_by(every, table.period_column, check.sql)
    filled = _filled(table)
    if mark == "either" and any(today < when.place <= today + step for when in filled):
        mark = "end"  # A week that had yet to begin would have no figures.

    def has_begun(period: Period) -> bool:
        starts, ends = periods.bounds(period, step, mark == "end")
        # A sheet is often laid out with dates still to come. An end date's row is filled in once that date comes.
        return starts <= today and (mark != "end" or ends <= today or period in filled)

    begun = list(filter(has_begun, every))
    if not begun:
        raise NotToday(_("Every period in the query's result is in the future."))
    ends = periods.bounds(begun[-1], step, mark == "end")[1]
    if today > (ends + timedelta(days=check.stale_after_days) if check.stale_after_days else ends + step + GRACE):
        raise NotToday(_("The data is stale: its latest period is %(period)s.") % {"period": begun[-1].label})
    return begun, "over" if ends <= today else "unsure" if mark == "either" else "unfinished"


def _holds(check: Check, value: Decimal | None, before: Decimal | None) -> bool | None:
    if value is None:
        return None
    if not check.compares_periods:
        return value > check.threshold if check.condition == "above" else value < check.threshold
    if before is None:
        return None
    moved = {"falls": before - value, "rises": value - before, "changes": abs(value - before)}[check.condition]
    # Multiplied out, so that a fall of exactly the threshold counts, and so does any move away from zero.
    return moved > 0 and moved * 100 >= check.threshold * abs(before)
