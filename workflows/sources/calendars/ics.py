"""An ICS file, and the events that overlap one day in one zone."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from math import prod
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from workflows.sources import archives, limits
from workflows.sources.calendars.repairs import mend_events, mend_text, moment
from workflows.sources.calendars.zones import zone_named
from workflows.sources.notes import Note, note
from workflows.sources.text import clean, decode, shorten
from workflows.support.refusals import Invalid

TIMES = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")


class Calendar:
    def __init__(self, data: bytes) -> None:
        import recurring_ical_events

        self.notes: list[Note] = []
        calendar = _parse(data)
        events = calendar.walk("VEVENT")
        self._defined = _defined_zones(calendar)
        for event in events:
            self._place_in_zones(event)
        mend_events(events)
        if any(_times_a_day(event.get("RRULE")) > limits.DAY_EVENTS for event in events):
            raise too_many_events()
        broken = _broken(events)
        left_out = set(map(id, broken))
        calendar.subcomponents = [each for each in calendar.subcomponents if id(each) not in left_out]
        self.count = len(events) - len(broken)
        if broken:
            self.notes.append(note("broken_events", text=shorten(_text(broken[0], "SUMMARY")), count=len(broken)))
        if not events:
            self.notes.append(note("no_events"))
        try:
            self._query = recurring_ical_events.of(calendar)
        except (ValueError, KeyError) as error:
            raise archives.broken(error) from error

    def on(self, day: date, zone: ZoneInfo) -> list[dict[str, Any]]:
        first, last = (datetime.combine(each, time(), zone) for each in (day, day + timedelta(days=1)))
        found = []
        # All-day and floating events have no zone of their own, so look wide and then judge in the viewer's.
        for event in self._query.between(first - timedelta(days=1), last + timedelta(days=1)):
            start, end = event.start, event.end
            all_day = not isinstance(start, datetime)
            if not all_day:
                start, end = (
                    each.astimezone(zone) if each.tzinfo else each.replace(tzinfo=zone) for each in (start, end)
                )
                if _text(event, "X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE" and event.start.time() == time():
                    all_day, start, end = True, event.start.date(), event.end.date()
            if all_day:
                end = max(end, start + timedelta(days=1))
            overlaps = start <= day < end if all_day else start < last and (end > first or start == first)
            if overlaps and _text(event, "STATUS").upper() != "CANCELLED":
                found.append(
                    {
                        "summary": _text(event, "SUMMARY"),
                        "start": start.isoformat(),
                        "end": end.isoformat(),
                        "all_day": all_day,
                        "location": _text(event, "LOCATION"),
                    }
                )
        return in_order(found)

    def _place_in_zones(self, event: Any) -> None:
        for name in TIMES:
            values = event.get(name, [])
            for value in values if isinstance(values, list) else [values]:
                if zone_name := value.params.get("TZID"):
                    for each in vars(value).get("dts", [value]):
                        if isinstance(written := moment(each), datetime) and not isinstance(written.tzinfo, ZoneInfo):
                            each.dt = written.replace(tzinfo=self._defined.get(zone_name) or self._zone(zone_name))

    def _zone(self, name: str) -> tzinfo | None:
        zone = zone_named(name)
        doubt = note("fixed_zone" if zone else "unknown_zone", zone=shorten(name))
        if not isinstance(zone, ZoneInfo) and doubt not in self.notes:
            self.notes.append(doubt)
        return zone


def too_many_events() -> Invalid:
    problem = _("This calendar has more than %(count)s events in a day, which is the limit.")
    advice = _("Look for an event that repeats very often.")
    return Invalid(f"{problem % {'count': f'{limits.DAY_EVENTS:,}'}} {advice}")


def _times_a_day(rule: Any) -> int:
    """How many times of day a rule lists. Counting them spares the wait for the sandbox's cap."""
    if not isinstance(rule, dict) or "BYSETPOS" in rule:
        return 1
    times = prod(len(set(rule.get(part, [0]))) for part in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    return min([times, *rule.get("COUNT", [])])


def in_order(events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(events, key=lambda event: (not event["all_day"], event["start"], event["end"], event["summary"]))


def _parse(data: bytes) -> Any:
    import icalendar

    # Lines are folded by bytes, sometimes in the middle of a character, so unfold before decoding.
    text = decode(re.sub(rb"\r?\n[ \t](?!\x00)", b"", data))
    if "BEGIN:VCALENDAR" not in text[:1000].upper():
        raise Invalid(_("This is not an ICS calendar. Export the calendar again, or use its iCal address."))
    if not (whole := re.search("BEGIN:VCALENDAR.*END:VCALENDAR", text, re.IGNORECASE | re.DOTALL)):
        raise Invalid(_("This calendar stops before its end. Export or download it again."))
    try:
        calendar, *more = icalendar.Calendar.from_ical(mend_text(whole[0]) + "\n", multiple=True)
    except Exception as error:  # The parser passes on whatever its value types raised.
        raise archives.broken(shorten(str(error), 120)) from error
    for other in more:
        calendar.subcomponents += other.subcomponents
    return calendar


def _defined_zones(calendar: Any) -> dict[str, tzinfo]:
    """The parser keeps the first “Customized Time Zone” that it meets, and would use it for every later calendar."""
    zones = {}
    for each in calendar.walk("VTIMEZONE"):
        with suppress(ValueError, KeyError):
            zones[each.tz_name] = each.to_tz(lookup_tzid=False)
    return zones


def _broken(events: list[Any]) -> list[Any]:
    """The events of each series that can't be expanded, so that one bad entry doesn't cost the whole calendar."""
    import icalendar
    import recurring_ical_events

    series = defaultdict(list)
    for event in events:
        series[str(event.get("UID", id(event)))].append(event)
    broken = []
    for members in series.values():
        alone = icalendar.Calendar()
        alone.subcomponents = members
        try:
            recurring_ical_events.of(alone)
            usable = all(
                each.end.year - each.start.year < 1000
                and not re.search("SECONDLY|MINUTELY", str(each.get("RRULE", "")))
                for each in members
            )
        except Exception:  # As above.
            usable = False
        broken += [] if usable else members
    return broken


def _text(event: Any, name: str) -> str:
    value = event.get(name, "")
    return shorten(clean(str(value[0] if isinstance(value, list) else value)).strip(), 1000)
