"""The facts of a brief, worked out by code and already in the reader's language. Claude only words them."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.utils.dateformat import format as format_date
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from project.flows.phrases import shortened

RAIN_THRESHOLD = 40
MOST_LINES = 15
BIG_SWING = 10


@dataclass(frozen=True)
class Section:
    heading: str
    lines: list[str]


def title(now: datetime) -> str:
    return _("Daily brief for %(date)s") % {"date": format_date(now, pgettext("date format", "l j F Y"))}


def will_rain(chance: int | None) -> bool:
    return chance is not None and chance > RAIN_THRESHOLD


def weather(forecast: dict[str, Any], reminder: str) -> Section:
    low, high, chance = forecast["low"], forecast["high"], forecast["rain_chance"]
    rain = "" if chance is None else _("Chance of rain: %(chance)d%%") % {"chance": chance}
    outlook = " · ".join(filter(None, [forecast["sky"], _temperature(low, high), rain]))
    lines = [outlook, reminder, *what_to_wear(low, high)]
    return Section(_("Weather in %(place)s") % {"place": forecast["place"]}, [line for line in lines if line])


def _temperature(low: int | None, high: int | None) -> str:
    if low is not None and high is not None:
        return _("%(low)d°C to %(high)d°C") % {"low": low, "high": high}
    if high is not None:
        return _("A high of %(high)d°C") % {"high": high}
    return "" if low is None else _("A low of %(low)d°C") % {"low": low}


def what_to_wear(low: int | None, high: int | None) -> list[str]:
    if low is None or high is None:
        return []
    by_mean = [
        (5, _("Wear a heavy coat, a scarf and gloves.")),
        (14, _("Wear a warm coat.")),
        (20, _("Wear a light jacket or a sweater.")),
        (25, _("A shirt is enough; take a thin layer.")),
    ]
    mean = (low + high) / 2
    advice = next((words for below, words in by_mean if mean < below), _("Wear light, breathable clothes."))
    return [advice, _("The temperature swings widely, so dress in layers.")] if high - low >= BIG_SWING else [advice]


def calendar(events: list[dict[str, Any]], today: date) -> Section:
    lines = [
        _with_details(f"{_hours(event, today)} {event['summary']}", [event.get("location") or ""]) for event in events
    ]
    return Section(_("Calendar"), shortened(lines, MOST_LINES) or [_("No events today.")])


def _hours(event: dict[str, Any], today: date) -> str:
    if event["all_day"]:
        return _("All day:")
    start, end = (datetime.fromisoformat(event[edge]) for edge in ("start", "end"))
    # A time with no date is read as on the date before it.
    return "–".join(_time(at, today, at.date() == start.date() == today) for at in dict.fromkeys([start, end]))


def _time(at: datetime, today: date, is_bare: bool) -> str:
    if at.year > today.year + 100:  # How a calendar says that an event has no end.
        return "…"
    return f"{at:%H:%M}" if is_bare else f"{_day(at.date(), today)} {at:%H:%M}"


def todos(open_todos: list[dict[str, Any]], today: date) -> list[Section]:
    """The todos come most urgent first, and stay in that order."""
    overdue, due_today, others = [], [], []
    for todo in open_todos:
        priority = {"high": _("high priority"), "low": _("low priority")}.get(todo["priority"], "")
        days_late = (today - todo["due"]).days if todo["due"] else None
        if days_late == 0:
            due_today.append(_with_details(todo["title"], [priority]))
        elif days_late and days_late > 0:
            late = ngettext("%(days)d day overdue", "%(days)d days overdue", days_late) % {"days": days_late}
            overdue.append(_with_details(todo["title"], [priority, late]))
        else:
            due = _("due %(date)s") % {"date": _day(todo["due"], today)} if todo["due"] else ""
            others.append(_with_details(todo["title"], [priority, due]))
    groups = {_("Overdue"): overdue, _("Due today"): due_today, _("Other todos"): others}
    sections = [Section(heading, shortened(lines, MOST_LINES)) for heading, lines in groups.items() if lines]
    return sections or [Section(_("Todos"), [_("You have no open todos.")])]


def _day(day: date, today: date) -> str:
    return format_date(
        day, pgettext("date format", "j M") if day.year == today.year else pgettext("date format", "j M Y")
    )


def _with_details(text: str, details: list[str]) -> str:
    joined = pgettext("between items of a list", ", ").join(filter(None, details))
    return _("%(text)s (%(details)s)") % {"text": text, "details": joined} if joined else text
