"""What a sandbox is asked about a calendar's file."""

from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from workflows.sources import limits
from workflows.sources.calendars.ics import Calendar, too_many_events
from workflows.sources.notes import Note


def summarise(path: Path, today: date) -> tuple[int, list[Note]]:
    """Its number of events, and its notes. A day is tried, so that a calendar that can't be shown is not added."""
    events_on(path, today, ZoneInfo("UTC"))
    return _parsed(path).count, _parsed(path).notes


def events_on(path: Path, day: date, zone: ZoneInfo) -> list[dict[str, Any]]:
    events = _parsed(path).on(day, zone)
    if len(events) > limits.DAY_EVENTS:
        raise too_many_events()
    return events


@lru_cache(maxsize=8)
def _parsed(path: Path) -> Calendar:
    """A stored file never changes."""
    return Calendar(path.read_bytes())
