from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel


class Sky(models.TextChoices):
    CLEAR = "clear", _("Clear skies")
    PARTLY_CLOUDY = "partly_cloudy", _("Partly cloudy")
    CLOUDY = "cloudy", _("Cloudy")
    FOG = "fog", _("Fog")
    DRIZZLE = "drizzle", _("Drizzle")
    RAIN = "rain", _("Rain")
    SHOWERS = "showers", _("Showers")
    SNOW = "snow", _("Snow")
    THUNDER = "thunder", _("Thunderstorms")


@dataclass(frozen=True)
class Place:
    name: str
    latitude: float
    longitude: float
    # As the CWA spells it, if the place is in Taiwan.
    county: str = ""
    # Set when the name that was typed could have meant somewhere else.
    doubt: str = ""


class Forecast(BaseModel):
    """A value that the service did not give is None, never zero."""

    place: str
    sky: str
    low: int | None
    high: int | None
    rain_chance: int | None
    # Markdown that the data's licence requires beside it.
    credit: str
    doubt: str = ""
