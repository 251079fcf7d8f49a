"""Open-Meteo's place search and daily forecast."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.sources.weather import taiwan
from workflows.sources.weather.exchange import NotServed, get_json, reading
from workflows.sources.weather.forecast import Forecast, Place, Sky
from workflows.support.errors import PermanentError

SERVICE = "Open-Meteo"
DAILY = ("weather_code", "temperature_2m_min", "temperature_2m_max", "precipitation_probability_max")
# Each WMO code up to the number.
SKIES = [
    (0, Sky.CLEAR),
    (2, Sky.PARTLY_CLOUDY),
    (3, Sky.CLOUDY),
    (48, Sky.FOG),
    (57, Sky.DRIZZLE),
    (67, Sky.RAIN),
    (77, Sky.SNOW),
    (82, Sky.SHOWERS),
    (86, Sky.SNOW),
    (99, Sky.THUNDER),
]


def find(city: str) -> Place:
    """The best match for "Portland", or for "Portland, Maine"."""
    name, *regions = (part.strip() for part in re.split("[,，、]", city))
    language = "zh" if re.search("[\u4e00-\u9fff]", name) else "en"
    try:
        reply = _get(f"{_geocoding_url()}/v1/search", {"name": name, "count": 20, "language": language})
    except NotServed as error:
        raise PermanentError(_("The weather server does not look up cities. Set OPEN_METEO_GEOCODING_URL.")) from error
    with reading(SERVICE):
        if not (results := reply.get("results")):
            raise PermanentError(
                _("No place called “%(city)s” was found. Check your city in Settings.") % {"city": city}
            )
        fitting = [result for result in results if _lies_in(result, regions)]
        best = (fitting or results)[0]
        label = ", ".join(dict.fromkeys(filter(None, [best["name"], best.get("admin1"), best.get("country")])))
        doubt = _("“%(city)s” was taken to mean %(place)s. If that is wrong, change your city in Settings.")
        in_taiwan = best.get("country_code") == "TW"
        return Place(
            label,
            best["latitude"],
            best["longitude"],
            county=taiwan.county_of(best.get("admin2", ""), best.get("admin1", "")) if in_taiwan else "",
            doubt="" if fitting else doubt % {"city": city, "place": label},
        )


def forecast(place: Place, now: datetime) -> Forecast:
    where = {"latitude": place.latitude, "longitude": place.longitude, "timezone": "auto"}
    base = settings.OPEN_METEO_BASE_URL or _official("api")
    reply = _get(f"{base}/v1/forecast", {**where, "daily": ",".join(DAILY), "forecast_days": 2})
    with reading(SERVICE):
        today = (now.astimezone(UTC) + timedelta(seconds=reply["utc_offset_seconds"])).date().isoformat()
        daily = reply["daily"]
        code, low, high, rain_chance = values = [_on(today, daily["time"], daily.get(name, [])) for name in DAILY]
    if all(value is None for value in values):
        raise PermanentError(
            _("%(service)s has no forecast for %(place)s today.") % {"service": SERVICE, "place": place.name}
        )
    return Forecast(
        place=place.name,
        sky=next((str(sky.label) for last, sky in SKIES if code is not None and code <= last), ""),
        low=low,
        high=high,
        rain_chance=rain_chance,
        credit=_credit(),
        doubt=place.doubt,
    )


def _on(day: str, days: list[str], values: list[float | None]) -> int | None:
    value = dict(zip(days, values, strict=False)).get(day)
    return None if value is None else round(value)


def _lies_in(result: dict[str, Any], regions: list[str]) -> bool:
    names = {result.get(key, "").casefold() for key in ("admin1", "admin2", "country", "country_code")}
    return all(region.casefold() in names for region in regions if region)


def _credit() -> str:
    if settings.OPEN_METEO_API_KEY:
        return _("Weather data by [Open-Meteo.com](https://open-meteo.com/) (CC BY 4.0).")
    return _("Weather data by [Open-Meteo.com](https://open-meteo.com/) (CC BY 4.0), free for non-commercial use only.")


def _geocoding_url() -> str:
    """Open-Meteo looks up places on a second host. A server of one's own is asked for both, unless another is named."""
    base = settings.OPEN_METEO_BASE_URL
    own = "" if (urlsplit(base).hostname or "").endswith(".open-meteo.com") else base
    return settings.OPEN_METEO_GEOCODING_URL or own or _official("geocoding-api")


def _official(host: str) -> str:
    return f"https://{'customer-' if settings.OPEN_METEO_API_KEY else ''}{host}.open-meteo.com"


def _get(url: str, params: dict[str, Any]) -> Any:
    key = settings.OPEN_METEO_API_KEY
    return get_json(SERVICE, url, {**params, "apikey": key} if key else params)
