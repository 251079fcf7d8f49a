from datetime import date
from zoneinfo import ZoneInfo

import pytest
from django.utils.html import strip_tags

from tests.support.sources import ics
from workflows import Step, Workflow, events, has_calendar, testing
from workflows.sources.calendars.ics import Calendar
from workflows.support import clock
from workflows.support.refusals import Invalid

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


WEEKLY = "DTSTART:20240703T040000Z|RRULE:FREQ=WEEKLY"
LOOSELY_WRITTEN = [
    ["DTSTART;TZID=(UTC+08:00) Taipei:20240710T120000"],
    ["DTSTART;TZID=tzone://Microsoft/Utc:20240710T040000"],
    ["DTSTART;TZID=Eastern Standard Time 1:20240710T000000"],
    ["DTSTART;TZID=Asia/Taipei:20240703T120000|RRULE:FREQ=WEEKLY;UNTIL=20240710"],
    [f"{WEEKLY};BYDAY=MO, WE;"],
    ["DTSTART:20240710T040000Z|RRULE:|EXDATE:"],
    ["UID:x|DTSTART:20240101T040000Z", "UID:x|DTSTART:20240710T040000Z"],
    [f"UID:x|{WEEKLY}", "UID:x|RECURRENCE-ID:20240717T040000Z|STATUS:CANCELLED"],
]


def on_10_july(content, zone="UTC"):
    calendar = Calendar(content.encode())
    assert not calendar.notes
    return [event["start"] for event in calendar.on(date(2024, 7, 10), ZoneInfo(zone))]


@pytest.mark.parametrize("entries", LOOSELY_WRITTEN, ids=str)
def test_what_programs_write_against_the_standard_is_read_as_it_was_meant(entries):
    assert on_10_july(ics(*entries) + "<!-- cached -->") == ["2024-07-10T04:00:00+00:00"]


def test_a_whole_day_with_a_zone_is_the_same_day_everywhere():
    assert on_10_july(ics("DTSTART;TZID=Asia/Taipei;VALUE=DATE:20240710"), "America/New_York") == ["2024-07-10"]


def test_two_calendars_may_define_one_zone_name_differently():
    for hours in (8, 3):
        rule = f"BEGIN:STANDARD|DTSTART:16010101T000000|TZOFFSETFROM:+0{hours}00|TZOFFSETTO:+0{hours}00|END:STANDARD"
        zone = f"BEGIN:VTIMEZONE|TZID:Customized Time Zone|{rule}|END:VTIMEZONE|BEGIN:VEVENT".replace("|", "\r\n")
        content = ics("DTSTART;TZID=Customized Time Zone:20240710T120000").replace("BEGIN:VEVENT", zone)
        assert on_10_july(content) == [f"2024-07-10T0{12 - hours}:00:00+00:00"]


def test_an_event_of_several_days_says_which_days_its_hours_are_on(add_source, requester, client_for):
    source = add_source("a.ics", ics("SUMMARY:Fair|DTSTART:20270301T140000Z|DTEND:20270303T110000Z"))
    client = client_for(requester)
    for day, hours in {1: "14:00–3 Mar, 11:00", 2: "1 Mar, 14:00–3 Mar, 11:00", 3: "1 Mar, 14:00–3 Mar, 11:00"}.items():
        page = client.get(source.get_absolute_url(), {"date": f"2027-03-0{day}"}).text
        assert hours in map(str.strip, strip_tags(page).splitlines())
