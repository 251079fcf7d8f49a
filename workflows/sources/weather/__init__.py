"""Today's weather: from Taiwan's CWA when a key is set and the city is in Taiwan, otherwise from Open-Meteo."""

from datetime import datetime

from django.conf import settings

from workflows.sources.weather import cwa, open_meteo, taiwan
from workflows.sources.weather.forecast import Forecast
from workflows.support import past

__all__ = ["Forecast", "read_weather"]


def read_weather(city: str, now: datetime) -> Forecast:
    """The forecast for the city's own day at that moment, worded in the active language."""
    past.require_the_present()
    place = taiwan.find(city) or open_meteo.find(city)
    service = cwa if settings.CWA_API_KEY and place.county else open_meteo
    return service.forecast(place, now)
