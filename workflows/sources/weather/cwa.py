"""The Central Weather Administration's 36-hour forecast (F-C0032-001)."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from workflows.sources.weather.exchange import get_json, reading
from workflows.sources.weather.forecast import Forecast, Place, Sky
from workflows.support.errors import PermanentError

TAIWAN = ZoneInfo("Asia/Taipei")
# The first of these words found in the CWA's description decides the English one.
SKIES = [
    ("雷", Sky.THUNDER),
    ("雪", Sky.SNOW),
    ("陣雨", Sky.SHOWERS),
    ("雨", Sky.RAIN),
    ("霧", Sky.FOG),
    ("時晴", Sky.PARTLY_CLOUDY),
    ("晴時", Sky.PARTLY_CLOUDY),
    ("晴", Sky.CLEAR),
    ("", Sky.CLOUDY),
]


def forecast(place: Place, now: datetime) -> Forecast:
    service = _("The Central Weather Administration")
    reply = get_json(
        service,
        f"{settings.CWA_BASE_URL.rstrip('/')}/api/v1/rest/datastore/F-C0032-001",
        {"Authorization": settings.CWA_API_KEY, "locationName": place.county, "format": "JSON"},
    )
    with reading(service):
        periods = _rest_of_today(reply, place.county, now.astimezone(TAIWAN))
        if not periods:
            raise PermanentError(
                _("%(service)s has no forecast for %(place)s today.") % {"service": service, "place": place.name}
            )
        wettest = max(periods, key=lambda period: _numbers([period], "PoP"))
        return Forecast(
            place=place.name,
            sky=_describe(wettest["Wx"]),
            low=min(_numbers(periods, "MinT"), default=None),
            high=max(_numbers(periods, "MaxT"), default=None),
            rain_chance=max(_numbers(periods, "PoP"), default=None),
            credit=_("Weather data from Taiwan's [Central Weather Administration](https://opendata.cwa.gov.tw/)."),
            doubt=place.doubt,
        )


def _rest_of_today(reply: Any, county: str, now: datetime) -> list[dict[str, str]]:
    periods: dict[datetime, dict[str, str]] = {}
    for location in reply["records"]["location"]:
        for element in location["weatherElement"] if location["locationName"] == county else ():
            for entry in element["time"]:
                start, end = _time(entry["startTime"]), _time(entry["endTime"])
                if start.date() <= now.date() and end > now:
                    periods.setdefault(start, {})[element["elementName"]] = entry["parameter"]["parameterName"]
    return [periods[start] for start in sorted(periods)]


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=TAIWAN)


def _numbers(periods: list[dict[str, str]], element: str) -> list[int]:
    return [int(period[element]) for period in periods if period.get(element, "").removeprefix("-").isdecimal()]


def _describe(words: str) -> str:
    if (get_language() or "").startswith("zh"):
        return words
    return next(str(sky.label) for word, sky in SKIES if word in words)
