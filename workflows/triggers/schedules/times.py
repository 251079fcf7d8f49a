"""When a schedule falls due. Every schedule is stored as cron; the plain choices are ways to write and read it."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from workflows.support import clock
from workflows.support.refusals import Invalid

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
# What follows the minute and hour, for each plain choice.
PLAIN = {
    "weekdays": r"\* \* 1-5",
    "daily": r"\* \* \*",
    "weekly": r"\* \* (?P<days>[1-7](,[1-7])*)",
    "monthly": r"(?P<day>\d+|L) \* \*",
}


def checked(cron: str) -> str:
    """The expression, tidied. Raises `Invalid` unless it has five fields and a next time."""
    cron = " ".join(cron.split())
    cron = SHORTHANDS.get(cron.lower(), cron)
    # The library reads a sixth field as seconds.
    if len(cron.split()) != 5 or len(cron) > 200 or not (cron.isascii() and cron.isprintable()):
        raise Invalid(_("Cron has five fields: minute, hour, day, month and weekday. For example: 0 7 * * 1-5"))
    try:
        upcoming = after(clock.now(), cron, ZoneInfo("UTC"))
    except (CronSimError, ValueError):
        upcoming = []
    if not upcoming:
        raise Invalid(_("“%(cron)s” names no time that will ever come. Check each field's range.") % {"cron": cron})
    return cron


def after(moment: datetime, cron: str, zone: ZoneInfo, count: int = 1) -> list[datetime]:
    return list(islice(_following(moment, cron, zone), count))


def _following(moment: datetime, cron: str, zone: ZoneInfo) -> Iterator[datetime]:
    # Compared in UTC: in the hour that repeats, the library can offer a time from its first pass, which is over.
    latest = moment.astimezone(UTC)
    for local in CronSim(cron, moment.astimezone(zone)):
        if local.astimezone(UTC) > latest:
            latest = local.astimezone(UTC)
            yield latest


def to_cron(repeat: str, at: time, days: list[str], day: str) -> str:
    """`days` are ISO weekdays, from 1 for Monday; `day` is a day of the month, or L for its last."""
    rest = {"weekdays": "* * 1-5", "daily": "* * *", "weekly": f"* * {','.join(days)}", "monthly": f"{day} * *"}
    return f"{at.minute} {at.hour} {rest[repeat]}"


def to_choices(cron: str) -> dict[str, Any]:
    if cron == SHORTHANDS["@hourly"]:
        return {"repeat": "hourly"}
    for repeat, rest in PLAIN.items():
        if match := re.fullmatch(rf"(?P<minute>\d+) (?P<hour>\d+) {rest}", cron):
            found = match.groupdict()
            at = time(int(found["hour"]), int(found["minute"]))
            days = found["days"].split(",") if "days" in found else ["1"]
            return {"repeat": repeat, "at": at, "days": days, "day": found.get("day", "1").lstrip("0")}
    return {"repeat": "cron"}


def describe(cron: str) -> str:
    choices = to_choices(cron)
    if choices["repeat"] == "cron":
        return _("Cron: %(cron)s") % {"cron": cron}
    if choices["repeat"] == "hourly":
        return _("Every hour")
    sentences = {
        "weekdays": _("Weekdays at %(time)s"),
        "daily": _("Every day at %(time)s"),
        "weekly": _("Every %(days)s at %(time)s"),
        "monthly": _("Day %(day)s of each month at %(time)s"),
    }
    sentence = _("The last day of each month at %(time)s") if choices["day"] == "L" else sentences[choices["repeat"]]
    days = pgettext("between items of a list", ", ").join(str(WEEKDAYS[int(day) - 1]) for day in choices["days"])
    return sentence % {"time": f"{choices['at']:%H:%M}", "days": days, "day": choices["day"]}
