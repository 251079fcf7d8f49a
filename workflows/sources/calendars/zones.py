"""Outlook's names for time zones, such as “(UTC-05:00) Eastern Time (US & Canada)”."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

OFFSET = re.compile(r"\(?(?:UTC|GMT) ?(?:([-+])(\d\d?)[:.]?(\d\d)?)?\)?")
# Display names that mention no city of the zone database.
REGIONS = {
    "eastern time": "America/New_York",
    "central time": "America/Chicago",
    "mountain time": "America/Denver",
    "pacific time": "America/Los_Angeles",
    "atlantic time": "America/Halifax",
    "alaska": "America/Anchorage",
    "arizona": "America/Phoenix",
    "hawaii": "Pacific/Honolulu",
    "newfoundland": "America/St_Johns",
    "saskatchewan": "America/Regina",
    "brasilia": "America/Sao_Paulo",
    "coordinated universal time": "UTC",
    "microsoft/utc": "UTC",
    "台北": "Asia/Taipei",
    "臺北": "Asia/Taipei",
    "香港": "Asia/Hong_Kong",
    "東京": "Asia/Tokyo",
    "東部時間": "America/New_York",
    "太平洋時間": "America/Los_Angeles",
    "倫敦": "Europe/London",
}


@lru_cache(maxsize=200)
def zone_named(name: str) -> tzinfo | None:
    """The first place in the name whose zone has the stated offset; failing that, the bare offset."""
    from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

    # Outlook numbers a zone that it meets twice.
    if key := WINDOWS_TO_OLSON.get(re.sub(r" \d+$", "", name).replace("Daylight", "Standard")):
        return ZoneInfo(key)
    stated = _stated_offset(name)
    lowered = name.lower().replace("_", " ")
    places = sorted((match.start(), zone) for place, zone in _places() if (match := place.search(lowered)))
    for _position, key in places:
        zone = ZoneInfo(key)
        if stated is None or stated in (datetime(2025, month, 1, tzinfo=zone).utcoffset() for month in (1, 7)):
            return zone
    return None if stated is None else timezone(stated)


def _stated_offset(name: str) -> timedelta | None:
    if not (match := OFFSET.match(name)):
        return None
    offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return None if offset >= timedelta(hours=24) else -offset if match[1] == "-" else offset


@cache
def _places() -> list[tuple[re.Pattern[str], str]]:
    cities = {
        key.rpartition("/")[2].replace("_", " ").lower(): key
        for key in sorted(available_timezones())
        if "/" in key and not key.startswith(("Etc/", "US/", "Canada/", "Brazil/", "Mexico/"))
    }
    return [(re.compile(rf"(?<![a-z]){re.escape(place)}(?![a-z])"), key) for place, key in (cities | REGIONS).items()]
