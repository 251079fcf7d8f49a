from datetime import date
from zoneinfo import ZoneInfo

import pytest

from tests.support.sources import ics
from workflows import Step, Workflow, clock, events, has_calendar, testing
from workflows.refusals import Invalid
from workflows.sources.calendars.reading import Calendar

TAIPEI = ZoneInfo("Asia/Taipei")


def starts(text, day, zone=TAIPEI):
    calendar = Calendar(text.encode() if isinstance(text, str) else text)
    return [(event["summary"], event["start"]) for event in calendar.on(date.fromisoformat(day), zone)]


def test_a_series_follows_its_exceptions():
    zone = "TZID=Asia/Taipei"
    calendar = ics(
        f"UID:s|SUMMARY:Stand-up|DTSTART;{zone}:20240101T090000|DURATION:PT15M|RRULE:FREQ=DAILY|EXDATE;{zone}:20240102T090000",
        f"UID:s|SUMMARY:Late|RECURRENCE-ID;{zone}:20240103T090000|DTSTART;{zone}:20240103T140000",
        f"UID:s|STATUS:CANCELLED|RECURRENCE-ID;{zone}:20240104T090000|DTSTART;{zone}:20240104T090000",
    )
    assert [starts(calendar, f"2024-01-0{day}") for day in (2, 3, 4, 5)] == [
        [],
        [("Late", "2024-01-03T14:00:00+08:00")],
        [],
        [("Stand-up", "2024-01-05T09:00:00+08:00")],
    ]


def test_a_day_has_what_overlaps_it_in_the_viewers_zone():
    calendar = ics(
        "SUMMARY:Overnight|DTSTART:20240101T150000Z|DTEND:20240101T170000Z",
        "SUMMARY:Ends at midnight|DTSTART:20240101T150000Z|DTEND:20240101T160000Z",
        "SUMMARY:Holiday|DTSTART;VALUE=DATE:20240102",
        "SUMMARY:Yesterday|DTSTART;VALUE=DATE:20240101|DTEND;VALUE=DATE:20240102",
        "SUMMARY:Floating|DTSTART:20240102T070000",
    )
    assert starts(calendar, "2024-01-02") == [
        ("Holiday", "2024-01-02"),
        ("Overnight", "2024-01-01T23:00:00+08:00"),
        ("Floating", "2024-01-02T07:00:00+08:00"),
    ]


@pytest.mark.parametrize(
    ("zone", "summer_in_utc"),
    [
        ("Eastern Standard Time", "16:00"),
        ("(UTC-05:00) Eastern Time (US & Canada)", "16:00"),
        ("(UTC+01:00) Amsterdam, Berlin, Bern, Rome", "10:00"),
        ("(GMT) Greenwich Mean Time : Dublin, Edinburgh, Lisbon, London", "11:00"),
        ("(UTC+08:00) 台北", "04:00"),
        ("(UTC+05:30) Nowhere", "06:30"),
    ],
)
def test_outlooks_zone_names_keep_summer_time(zone, summer_in_utc):
    calendar = ics(f'SUMMARY:Noon|DTSTART;TZID="{zone}":20240101T120000|RRULE:FREQ=MONTHLY')
    assert starts(calendar, "2024-07-01", ZoneInfo("UTC")) == [("Noon", f"2024-07-01T{summer_in_utc}:00+00:00")]


def test_what_cannot_be_read_is_reported_and_costs_nothing_else():
    text = ics(
        "SUMMARY:No start",
        "SUMMARY:Bad date|DTSTART:tomorrow",
        "SUMMARY:Bad rule|DTSTART:20240101T010000Z|RRULE:FREQ=OFTEN",
        "SUMMARY:Endless|DTSTART:20000101T010000Z|RRULE:FREQ=SECONDLY",
        "SUMMARY:Fine|DTSTART;TZID=Atlantis:20240101T090000",
    )
    assert starts(text, "2024-01-01") == [("Fine", "2024-01-01T09:00:00+08:00")]
    zone, broken = map(str, Calendar(text.encode()).notes)
    assert "“Atlantis” is unknown" in zone
    assert "“No start” (4 in all)" in broken


def test_a_line_folded_inside_a_character_is_mended():
    data = ics("SUMMARY:週會|DTSTART:20240101T010000Z").encode().replace(b"\xe6\x9c", b"\xe6\r\n \x9c")
    assert starts(data, "2024-01-01")[0][0] == "週會"


@pytest.mark.parametrize("text", ["Subject,Start\n", ics("SUMMARY:x|DTSTART:20240101")[:-30]])
def test_a_file_that_is_no_whole_calendar_is_refused(text):
    with pytest.raises(Invalid):
        Calendar(text.encode())


def test_todays_events_are_the_users_own_in_their_zone(add_source, requester, outsider):
    requester.time_zone = "Pacific/Kiritimati"
    requester.save()
    today = clock.now().astimezone(requester.zone).date()
    add_source("mine.ics", ics(f"SUMMARY:Review|DTSTART;VALUE=DATE:{today:%Y%m%d}"), owner=requester)
    add_source("everyones.ics", ics(f"SUMMARY:Bins|DTSTART;VALUE=DATE:{today:%Y%m%d}"))

    trial = testing.run(Workflow("w", [Step("e", lambda s: s.set("e", events(s)))]), user=requester)

    assert [(event["summary"], event["source"]) for event in trial.state["e"].result["events"]] == [("Review", "mine")]
    assert (has_calendar(requester), has_calendar(outsider)) == (True, False)
