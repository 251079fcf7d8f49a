"""Whether the data can be trusted and the condition holds. No model has a say. The set-up page previews with this."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from project.flows.watch import periods
from project.flows.watch.periods import Period
from project.flows.watch.series import Table, Unjudgeable, arrange
from project.flows.watch.terms import Check

MOST_ROWS = 10_000
UNDATED_DAYS = 7
# So that a weekend with no new rows is not reported.
GRACE = timedelta(days=2)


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
    is_unfinished: bool
    findings: list[Finding]

    def where(self, holds: bool | None) -> list[Finding]:
        return [finding for finding in self.findings if finding.holds is holds]


def last_updated(result: dict[str, Any], described: dict[str, Any]) -> datetime | None:
    """The newest of the tables read, because one that is only looked up in may rightly never change."""
    read = [table for table in described["tables"] if table["name"] in result["tables"]]
    return max((datetime.fromisoformat(table["as_of"]) for table in read), default=None)


def judge(check: Check, result: dict[str, Any], updated_at: datetime | None, now: datetime) -> Verdict:
    """`now` is in the owner's zone. Raises `Unjudgeable`."""
    if updated_at is None:
        raise Unjudgeable(_("The query reads no table, so there is nothing to watch."))
    if result["truncated"]:
        raise Unjudgeable(_("The query gives too many rows to judge. Add them up with GROUP BY."))
    if not result["rows"]:
        raise Unjudgeable(_("The query gave no rows. To watch for rows appearing, count them."))
    table, today = arrange(check, result, now.tzinfo), periods.wall_clock(now)
    every = sorted({when for figures in table.series.values() for when in figures if when})
    # A sheet is often laid out with dates still to come.
    begun = [when for when in every if not when.is_dated or when.place <= today]
    if every and not begun:
        raise Unjudgeable(_("Every period in the query's result is in the future."))

    is_unfinished = False
    if begun and begun[-1].is_dated:
        length = periods.length(every)
        ends = begun[-1].place + length
        is_unfinished = ends > today
        if today > (ends + timedelta(days=check.stale_after_days) if check.stale_after_days else ends + length + GRACE):
            raise Unjudgeable(_("The data is stale: its latest period is %(period)s.") % {"period": begun[-1].label})
    elif now - updated_at > timedelta(days=check.stale_after_days or UNDATED_DAYS):
        day = f"{updated_at.astimezone(now.tzinfo):%Y-%m-%d}"
        raise Unjudgeable(_("The data is stale: it was last updated on %(day)s.") % {"day": day})

    if is_unfinished and check.finished_only:
        begun, is_unfinished = begun[:-1], False
        if not begun:
            raise Unjudgeable(_("No period in the query's result is over yet."))
    if check.compares_periods and len(begun) < 2:
        raise Unjudgeable(_("A change needs a column of periods, such as dates, with at least two of them."))

    findings = []
    for name, figures in table.series.items():
        value, before = figures.get(begun[-1] if begun else None), figures.get(begun[-2]) if begun[1:] else None
        findings.append(Finding(name, value, before, _holds(check, value, before)))
    if all(finding.holds is None for finding in findings):
        raise Unjudgeable(_("The figure to judge is empty in “%(column)s”.") % {"column": table.figure_column})
    return Verdict(table, begun, is_unfinished, findings)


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
