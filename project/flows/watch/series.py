"""A query's rows as series: for each thing that it names, a figure in each period."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from project.flows.watch import periods
from project.flows.watch.periods import Period
from project.flows.watch.terms import Check
from workflows import PermanentError

NO_NUMBER = re.compile("VARCHAR|DATE|TIME|BOOL")


class Unjudgeable(PermanentError):
    """The data says neither yes nor no, which is never the same as healthy."""


class NotToday(Unjudgeable):
    """The fault is in today's data, and not in the watch, so later data may be judged."""


@dataclass(frozen=True)
class Table:
    figure_column: str
    period_column: str
    name_columns: list[str]
    # Where the result has no periods, each figure is under None.
    series: dict[str, dict[Period | None, Decimal | None]]


def arrange(check: Check, result: dict[str, Any], zone: tzinfo | None) -> Table:
    names = result["columns"]
    if len(set(names)) < len(names):
        raise Unjudgeable(_("Two of the query's columns have the same name. Rename one with AS."))
    for chosen in (check.figure_column, check.period_column, check.name_column):
        if chosen and chosen not in names:
            raise Unjudgeable(_("The query has no column called “%(name)s”.") % {"name": chosen})
    rows = [dict(zip(names, row, strict=True)) for row in result["rows"]]
    cells = {name: [row[name] for row in rows if row[name] is not None] for name in names}
    free = [name for name in names if name not in (check.figure_column, check.period_column, check.name_column)]

    # A column of nothing but blanks may be the figure, so another is not judged in its place.
    types = dict(zip(names, result.get("types", []), strict=False))
    amounts = [name for name in names if _numbers(cells[name]) and (rows or not NO_NUMBER.match(types.get(name, "")))]
    figure = check.figure_column or next((name for name in reversed(free) if name in amounts), "")
    if figure not in amounts:
        raise Unjudgeable(_("The query needs a column of numbers to watch."))
    free = [name for name in free if name != figure]
    period = check.period_column or next((name for name in free if _dates(cells[name], zone)), "")
    may_be_dated = any(not cells[name] and NO_NUMBER.match(types.get(name, "DATE")) for name in free)
    if check.compares_periods and not (period or may_be_dated):
        raise Unjudgeable(_("A change needs a column of periods, such as dates, with at least two of them."))
    words = [name for name in free if name != period and not _numbers(cells[name])]
    table = Table(figure, period, [check.name_column] if check.name_column else words, {})

    for row in rows:
        name = " / ".join(_name(row[column]) for column in table.name_columns)
        when = _period(row[period], period, zone) if period else None
        figures = table.series.setdefault(name, {})
        if when in figures:
            problem = _(
                "The query gives several rows for the same thing and period. Add them up with GROUP BY, "
                "or say which columns hold the name and the period."
            )
            raise Unjudgeable(problem)
        figures[when] = None if row[figure] is None else Decimal(str(row[figure]))
    if len({when.is_dated for figures in table.series.values() for when in figures if when}) > 1:
        raise Unjudgeable(_("The column “%(name)s” mixes dates with other numbers.") % {"name": period})
    return table


def _numbers(cells: list[Any]) -> bool:
    return all(type(cell) in (int, float) for cell in cells)


def _dates(cells: list[Any], zone: tzinfo | None) -> bool:
    """Four digits may as well be a count or a shop's number, so years must be chosen as the period."""
    return bool(cells) and all(isinstance(cell, str) and len(cell) > 4 and periods.read(cell, zone) for cell in cells)


def _name(cell: Any) -> str:
    return " ".join(str("" if cell is None else cell).split()) or "–"


def _period(cell: Any, column: str, zone: tzinfo | None) -> Period:
    if cell is None:
        raise NotToday(_("A row has no “%(name)s”. Mend it, or leave it out with WHERE.") % {"name": column})
    if period := periods.read(cell, zone):
        return period
    problem = _("“%(value)s” can't be put in order as a period. Use dates, 2027-03, 2027-Q1, 2027-W09 or numbers.")
    raise Unjudgeable(problem % {"value": str(cell)[:60]})
