"""One day's events from the calendars that one user may see."""

import threading
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.utils.translation import gettext as _

from workflows import clock
from workflows.evidence import Evidence
from workflows.refusals import Invalid
from workflows.sources import blobs, catalog, limits
from workflows.sources.calendars.reading import Calendar, in_order
from workflows.sources.freshness import Warn, freshen
from workflows.sources.memo import Memo
from workflows.sources.models import Blob, Source
from workflows.sources.text import clean

if TYPE_CHECKING:
    from project.accounts.models import User

TOOL = "events"

# Budgeted by the size of the files; parsed, they take some twenty times as much.
_calendars: Memo[Calendar] = Memo(3 * limits.MEGABYTE)
# A parsed calendar remembers the recurrences that it has expanded, and not safely for two threads.
_expanding = threading.Lock()


def find_events(
    user: "User | None", name: str = "", day: date | None = None, zone: str = "", *, warn: Warn
) -> Evidence:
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
    calendar = _calendars.get(blob.public_id, blob.size, partial(_parse, blob))
    with _expanding:
        return calendar.on(day, zone)


def _parse(blob: Blob) -> Calendar:
    return Calendar(blobs.local(blob).read_bytes())


def replay(user: "User", earlier: Evidence) -> Evidence:
    day = date.fromisoformat(earlier.query)
    return find_events(user, earlier.params["calendar"], day, earlier.params["zone"], warn=None)
