"""The periods in a query's result: their order and their length."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from typing import Any

from dateutil.relativedelta import relativedelta

DAY = relativedelta(days=1)
MONTH = re.compile(r"(\d{4})[-/](\d{1,2})")
QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])", re.IGNORECASE)
WEEK = re.compile(r"\d{4}-W\d\d")


@dataclass(frozen=True, order=True)
class Period:
    # Its start on the reader's wall clock, or a plain number such as a sprint's.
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
    try:
        if re.fullmatch(r"(19|20)\d\d", text):
            return Period(datetime(int(text), 1, 1, tzinfo=UTC), text, relativedelta(years=1))
        if found := MONTH.fullmatch(text):
            return Period(datetime(int(found[1]), int(found[2]), 1, tzinfo=UTC), text, relativedelta(months=1))
        if found := QUARTER.fullmatch(text):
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
    """Of dated periods in order: the shortest step between two. A date that stands alone is a day."""
    if periods[-1].stated:
        return periods[-1].stated
    starts = [period.place for period in periods]
    if len(starts) == 1:
        return DAY
    if len({(start.day, start.time()) for start in starts}) == 1:
        return relativedelta(months=min((b.year - a.year) * 12 + b.month - a.month for a, b in pairwise(starts)))
    step: timedelta = min(b - a for a, b in pairwise(starts))
    return relativedelta(days=step.days, seconds=step.seconds)
