"""Dates as people write them. A form says where each part stands, so SQL can convert a whole column."""

import re
from dataclasses import dataclass
from datetime import date

ROC_EPOCH = 1911
MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {spelling: number for number, name in enumerate(MONTHS.split(), 1) for spelling in (name, name[:3])} | {
    "sept": 9
}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?: ?[(（]?(?:星期|週|周)?[一二三四五六日][)）]?)?"
    r"(?:(?:,? +|T| at |(?<=[日)）]))(?P<before>上午|下午)? ?(?P<hour>\d\d?)[:時點](?P<minute>\d\d)分?"
    r"(?::?(?P<second>\d\d(?:\.\d+)?)秒?)? ?(?P<after>[ap]m)? ?"
    r"(?:(?P<utc>Z|UTC|GMT)?(?P<offset>[-+](?:\d\d(?::?\d\d)?|(?<=[TC].)\d(?::\d\d)?))?))?"
)
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_TRIPLE = re.compile(_WEEKDAY + r"(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?(?P<c>\d{4}|\d\d?)" + _TIME, re.I)
_PLAIN = [
    re.compile(_WEEKDAY + pattern + _TIME, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{3,4})(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?)",
        r"(?:西元|公元)?(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日號]?",
        r"(?:中華)?(?P<roc>民國|民国|)? ?(?P<year>\d{1,3}) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日號]?",
        r"(?:中華)?(?P<roc>民國|民国) ?(?P<year>\d{1,3})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?{_NAME},?[-/ ]?(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{{4}})",
    )
]
_COMPACT = re.compile(
    r"(?P<year>\d{3,4})(?P<month>\d\d)(?P<day>\d\d)(?:[ T]?(?P<hour>\d\d):?(?P<minute>\d\d):?(?P<second>\d\d)?)?"
)
_SHORT_COMPACT = re.compile(r"(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)")
_ORDERS = {"date-dmy": "cba", "date-mdy": "cab", "date-ymd": "abc", "date-roc": "abc"}
ORDERS = tuple(_ORDERS)


@dataclass(frozen=True)
class DateForm:
    template: str  # SQL, with {0} for the value
    timed: bool = False
    offset: str = ""  # SQL for the minutes east of UTC
    notable: bool = False  # the result looks so unlike the text that the user should be told
    short_year: bool = False

    def sql(self, value: str, to_utc: bool = False) -> str:
        shift = f" - to_minutes({self.offset})" if to_utc and self.offset else ""
        return f"try({self.template}{shift})".format(value)


def date_form(text: str, order: str, compact: bool, epoch: date | None = None) -> DateForm | None:
    """`compact` allows bare digits (20240131, 1130131, 45322 days from the `epoch`), which are otherwise numbers."""
    for pattern in _PLAIN:
        if match := pattern.fullmatch(text):
            return _form(match, "year", "month", "day", roc=match.groupdict().get("roc") is not None)
    if match := _TRIPLE.fullmatch(text):
        year, month, day = tuple(_ORDERS[order])
        if len(match[day]) <= 2 <= len(match[year]):
            return _form(match, year, month, day, roc=order == "date-roc")
    if compact:
        if match := _COMPACT.fullmatch(text) or (order == "date-roc" and _SHORT_COMPACT.fullmatch(text)) or None:
            return _form(match, "year", "month", "day", roc=order == "date-roc" and len(match["year"]) < 4)
        if epoch and re.fullmatch(r"[1-5]\d{4}([.,]\d+)?", text):
            seconds = "round(replace({0}, ',', '.')::DOUBLE * 86400)"
            return DateForm(f"TIMESTAMP '{epoch}' + to_seconds({seconds})", timed=not text.isdigit(), notable=True)
    return None


def needs_order(text: str) -> bool:
    return bool(_TRIPLE.fullmatch(text) or _SHORT_COMPACT.fullmatch(text))


def _form(match: re.Match[str], year: str, month: str, day: str, roc: bool) -> DateForm | None:
    found = match.groupdict()

    def part(name: str, kind: str = "INT") -> str:
        return f"{{0}}[{match.start(name) + 1}:{match.end(name)}]::{kind}" if found.get(name) else "0"

    if found.get("name") and found["name"].lower() not in MONTH_NUMBERS:
        return None
    month_sql = MONTH_NUMBERS[found["name"].lower()] if found.get("name") else part(month)
    digits = len(found[year])
    roc = roc or digits == 3
    written = part(year)
    if roc:
        year_sql = f"if({written} BETWEEN 1 AND 199, {written} + {ROC_EPOCH}, NULL)"
    elif digits == 2:
        year_sql = f"{written} + if({written} < 50, 2000, 1900)"
    else:  # Some systems pad an ROC year to four digits.
        year_sql = f"if({written} BETWEEN 2 AND 199, {written} + {ROC_EPOCH}, {written})"
    hour = part("hour")
    if half := found.get("before") or found.get("after"):
        hour = f"{hour} % 12 + {12 if half.lower() in ('pm', '下午') else 0}"
    return DateForm(
        f"make_timestamp({year_sql}, {month_sql}, {part(day)}, {hour}, {part('minute')}, {part('second', 'DOUBLE')})",
        timed=bool(found.get("hour")),
        offset=_offset(match) if found.get("offset") else "0" if found.get("utc") else "",
        notable=roc or (digits == 2),
        short_year=digits == 2 and not found.get("name"),
    )


def _offset(match: re.Match[str]) -> str:
    start, end = match.span("offset")
    minutes = f"{{0}}[{end - 1}:{end}]::INT" if end - start > 3 else "0"
    hours_end = start + (3 if match["offset"][2:3].isdigit() else 2)
    return f"{match['offset'][0]}({{0}}[{start + 2}:{hours_end}]::INT * 60 + {minutes})"
