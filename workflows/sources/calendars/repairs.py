"""What calendar programs write that the standard forbids, where the meaning is plain."""

import re
from datetime import UTC, date, datetime, time
from typing import Any

_LINES = [
    # Outlook's zone names have colons in them, and are not always quoted.
    (r';TZID=([^";\n]*:[^";\n]*)(?=:\d{8}T|;VALUE=)', r';TZID="\1"'),
    # A whole day has no zone.
    (r';TZID=("[^"\n]*"|[^";:\n]*)(?=(;VALUE=DATE)?:\d{8}(,|$))', ""),
    (r"^(RRULE|EXDATE|RDATE|DTEND)(;[^:\n]*)?:\n", ""),
]
# Past the last day that can be asked for. An event with no end is often given one in 9999, which overflows.
NEVER = 2202


def mend_text(text: str) -> str:
    text = text.replace("\r", "")
    for pattern, replacement in _LINES:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return re.sub(r"(?m)^RRULE:.*", lambda rule: rule[0].replace(" ", "").rstrip(";"), text)


def mend_events(events: list[Any]) -> None:
    starts: dict[tuple[str, str], object] = {}
    for number, event in enumerate(events):
        if isinstance(until := moment(event.get("DTEND")), date) and until.year > NEVER:
            event["DTEND"].dt = until.replace(NEVER, 1, 1)
        _end_in_the_zone_of_its_start(event)
        if "RECURRENCE-ID" in event:
            event.setdefault("DTSTART", event["RECURRENCE-ID"])
            continue
        start = moment(event.get("DTSTART"))
        # Two events with one UID would be taken for versions of each other, and only one would be kept.
        if starts.setdefault((str(event.get("UID")), str(event.get("SEQUENCE", 0))), start) != start:
            event["UID"] = f"{event.get('UID')}#{number}"
        rule = event.get("RRULE")
        if isinstance(rule, dict) and isinstance(start, datetime) and type(last := rule.get("UNTIL", [0])[0]) is date:
            # A series of meetings that runs until a day includes that day's.
            end = datetime.combine(last, time(23, 59, 59), start.tzinfo)
            rule["UNTIL"] = [end.astimezone(UTC) if start.tzinfo and last.year < 9999 else end]


def _end_in_the_zone_of_its_start(event: Any) -> None:
    """Its length is added on the start's wall clock, which would be an hour out if that clock changed meanwhile."""
    start, end = (moment(event.get(name)) for name in ("DTSTART", "DTEND"))
    if all(isinstance(each, datetime) and each.tzinfo for each in (start, end)) and 1 < end.year < NEVER:
        event["DTEND"].dt = end.astimezone(start.tzinfo)


def moment(value: Any) -> Any:
    """A property's date or time, unless it is missing or broken."""
    try:
        return value.dt
    except (AttributeError, ValueError):
        return None
