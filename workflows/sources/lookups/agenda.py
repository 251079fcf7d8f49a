"""One day's events from the calendars that one user may see."""

import threading
import time
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.utils.translation import gettext as _

from workflows.definitions.evidence import Evidence
from workflows.sources import blobs, catalog, sandbox
from workflows.sources.calendars.days import events_on
from workflows.sources.calendars.ics import in_order
from workflows.sources.imports.freshness import Warn, freshen
from workflows.sources.models import Source
from workflows.sources.text import clean
from workflows.support import clock
from workflows.support.people import User
from workflows.support.refusals import Invalid
from workflows.translator import for_reader

TOOL = "events"
# A calendar that was past a cap is left alone this long, or each request for it would hold a sandbox until the cap.
REST_SECONDS = 60


@dataclass
class Reader:
    """One file is expanded by one sandbox at a time, so that it can't take them all."""

    path: Path
    turn: threading.Lock = field(default_factory=threading.Lock)
    refusal: str = ""
    resting_until: float = 0


def find_events(user: User | None, name: str = "", day: date | None = None, zone: str = "", *, warn: Warn) -> Evidence:
    """With no name, the user's own calendars; by default, today in the user's zone."""
    place = checked_zone(zone) if zone else user.zone if user else ZoneInfo("UTC")
    day = day or clock.now().astimezone(place).date()
    if not 1900 <= day.year <= 2200:
        raise Invalid(_("Choose a date between the years 1900 and 2200."))
    if name:
        calendars = [catalog.named(user, name, Source.Kind.CALENDAR)]
    else:
        calendars = list(catalog.ready(user, Source.Kind.CALENDAR).filter(owner=user))
    freshen(calendars, warn)
    events = [{**event, "source": source.name} for source in calendars for event in _events(source, day, place)]
    return Evidence(
        tool=TOOL,
        query=day.isoformat(),
        params={"calendar": name, "zone": place.key},
        result={"events": in_order(events)},
        source=", ".join(source.name for source in calendars),
        version=", ".join(str(source.current.number) for source in calendars if source.current),
        place=place.key,
        url=f"{calendars[0].get_absolute_url()}?{urlencode({'date': day})}" if calendars else "",
    )


def checked_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        problem = _("There is no time zone called “%(zone)s”. Use a name like Asia/Taipei.")
        raise Invalid(problem % {"zone": clean(name)}) from error


def _events(source: Source, day: date, zone: ZoneInfo) -> list[dict[str, Any]]:
    assert source.current
    blob = source.current.originals.select_related("blob").get().blob
    reader = _reader(blobs.local(blob))
    with reader.turn:
        if time.monotonic() > reader.resting_until:
            try:
                return _expanded(reader.path, day, zone)
            except sandbox.PastCap as refusal:
                reader.refusal, reader.resting_until = str(refusal), time.monotonic() + REST_SECONDS
    raise Invalid(f"{source.name}: {for_reader(reader.refusal)}")


_reader = lru_cache(maxsize=1000)(Reader)


@lru_cache(maxsize=100)
def _expanded(path: Path, day: date, zone: ZoneInfo) -> list[dict[str, Any]]:
    return sandbox.read_calendar(events_on, path, day, zone)


def reread(user: User, earlier: Evidence) -> Evidence:
    day = date.fromisoformat(earlier.query)
    return find_events(user, earlier.params["calendar"], day, earlier.params["zone"], warn=None)
