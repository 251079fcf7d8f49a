"""The periods in a query's result: their order, their length, and which end of one a date is."""

import re
from calendar import monthrange
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import pairwise
from statistics import mode
from typing import Any, Literal

from dateutil.parser import parserinfo
from dateutil.relativedelta import relativedelta

DAY = relativedelta(days=1)
YEAR = re.compile(r"((?:19|20)\d\d) ?(?:年度?)?")
MONTH = re.compile(r"(\d{4}) ?[-/年] ?(\d{1,2}) ?月?")
QUARTER = re.compile(r"(\d{4}) ?[-年]? ?[Q第] ?([1-4]) ?季?", re.IGNORECASE)
WEEK = re.compile(r"\d{4}-W\d\d")
AN_END = re.compile(
    r"(?i)(?<![a-z])(?:(?:week|wk|month|quarter|period)?end(?:ing|ed|s)?|w/?e|eo[wmq]|thr(?:u|ough)|until|last_day|as.of)(?![a-z])"
    r"|[週周月季期][末底]|結束|截[至止]|迄"
)
A_START = re.compile(
    r"(?i)(?<![a-z])(?:start|begin|commenc|date_trunc|time_bucket|w/?c(?![a-z]))|[週周月季期]初|開始|起"
)


@dataclass(frozen=True, order=True)
class Period:
    # Its date on the reader's wall clock, or a plain number such as a sprint's.
    place: Any
    label: str = field(compare=False)
    # Its length, where the way it is written says so.
    stated: relativedelta | None = field(default=None, compare=False)

    @property
    def is_dated(self) -> bool:
        return isinstance(self.place, datetime)


def wall_clock(moment: datetime) -> datetime:
    """Marked as UTC only so that days and months can be added with no clock change between."""
    return moment.replace(tzinfo=UTC)


def read(cell: Any, zone: tzinfo | None) -> Period | None:
    text = str(cell).strip()
    year_first = re.sub(r"(?i)^(Q\d)[- ]?(\d{4})$", r"\2 \1", text)
    if (named := re.fullmatch(r"([A-Za-z]+)\.?[- ](\d{4})", text)) and (month := parserinfo().month(named[1])):
        year_first = f"{named[2]}-{month}"
    try:
        if found := YEAR.fullmatch(text):
            return Period(datetime(int(found[1]), 1, 1, tzinfo=UTC), text, relativedelta(years=1))
        if found := MONTH.fullmatch(year_first):
            return Period(datetime(int(found[1]), int(found[2]), 1, tzinfo=UTC), text, relativedelta(months=1))
        if found := QUARTER.fullmatch(year_first):
            return Period(datetime(int(found[1]), int(found[2]) * 3 - 2, 1, tzinfo=UTC), text, relativedelta(months=3))
        if type(cell) in (int, float):
            return Period(cell, text)
        moment = datetime.fromisoformat(text)
        start = wall_clock(moment.astimezone(zone) if moment.tzinfo else moment)
    except (ValueError, OverflowError):
        return None
    if WEEK.fullmatch(text):
        return Period(start, text, relativedelta(weeks=1))
    return Period(start, f"{start:%Y-%m-%d %H:%M}".removesuffix(" 00:00"))


def length(periods: list[Period]) -> relativedelta:
    """Of dated periods in order: the step from one to the next. A date that stands alone is a day."""
    if periods[-1].stated:
        return periods[-1].stated
    starts = [period.place for period in periods]
    if len(starts) == 1:
        return DAY
    if len({(start.day, start.time()) for start in starts}) == 1 or all(map(_ends_a_month, starts)):
        return relativedelta(months=min((b.year - a.year) * 12 + b.month - a.month for a, b in pairwise(starts)))
    steps: list[timedelta] = sorted(b - a for a, b in pairwise(starts))
    # A holiday moves a week's date by a day, and a year's end cuts one week short.
    steps = [timedelta(7) if abs(each.days - 7) == 1 else each for each in steps]
    step, usual = steps[0], mode(steps)
    is_only_gaps = usual.days < 7 or (step.days >= 7 and not usual % step)
    if 2 * steps.count(usual) >= len(steps) and not is_only_gaps:
        step = usual
    if step.days > 12:  # Fiscal months have four or five weeks, and none is sure to be over before the longest.
        step = max(each for each in steps if each <= step * 1.25)
    return relativedelta(days=step.days, seconds=step.seconds)


def marked_by(periods: list[Period], column: str, sql: str) -> Literal["start", "end", "either"]:
    """Which end of its period a date is, going by its column's name, then by the dates, then by the query."""
    dates, step = [period.place for period in periods], length(periods)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column)
    if periods[-1].stated or step == DAY or A_START.search(name):
        return "start"
    if AN_END.search(name) or all(map(_ends_a_month, dates)):
        return "end"
    is_monday = step.days and not step.days % 7 and dates[-1].weekday() == 0
    is_first = (step.months or step.years) and dates[-1].day == 1
    if is_monday or is_first or not (step.years or step.months or step.days >= 7):
        return "start"
    if AN_END.search(re.sub(r"(?is)\bcase\b.*?\bend\b", "", sql)):
        return "end"
    # A pay week may end on any day, and a month on its 25th or its last working day.
    return "either"


def bounds(period: Period, step: relativedelta, is_an_end: bool) -> tuple[datetime, datetime]:
    """Its first moment, and the first after it. A period that ends on a date includes that day."""
    if not is_an_end or period.stated:
        return period.place, period.place + step
    is_a_day = period.place.time() == time() and bool(step.days or step.months or step.years)
    after = period.place + DAY if is_a_day else period.place
    return after - step, after


def _ends_a_month(moment: datetime) -> bool:
    return moment.day == monthrange(moment.year, moment.month)[1]
