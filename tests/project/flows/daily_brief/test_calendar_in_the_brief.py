import pytest

from project.flows.daily_brief import flow
from tests.support.brief import change
from tests.support.sources import ics
from workflows import testing


@pytest.fixture
def reader(requester, add_source, set_clock):
    set_clock("2027-03-04T23:00Z")
    calendar = ics(
        "DTSTART:20270305T013000Z\nDTEND:20270305T020000Z\nSUMMARY:Stand-up\nLOCATION:Room 4",
        "DTSTART;VALUE=DATE:20270305\nSUMMARY:Stocktake",
        "DTSTART:20270305T150000Z\nDTEND:20270305T170000Z\nSUMMARY:Release",
        "DTSTART:20270304T100000Z\nDTEND:20270304T110000Z\nSUMMARY:Yesterday",
    )
    add_source("work.ics", calendar, owner=requester)
    return change(requester, time_zone="Asia/Taipei")


EVENTS = "### Calendar\n\n- All day: Stocktake\n- 09:30–10:00 Stand-up (Room 4)\n- 23:00–6 Mar 01:00 Release\n\n"


def test_todays_events_join_their_owners_brief(reader, outsider):
    assert EVENTS in testing.run("daily_brief", user=reader).result
    assert "Calendar" not in testing.run("daily_brief", user=outsider).result


def test_a_team_brief_reads_each_persons_own_calendar(reader, admin, smtp):
    testing.run("team_brief", user=admin)

    assert EVENTS in smtp.to(reader.email)[0].text
    assert "Stocktake" not in smtp.to(admin.email)[0].text


def test_a_calendar_that_cannot_be_read_is_named_as_missing(reader, monkeypatch):
    monkeypatch.setattr(flow, "events", lambda *args, **options: 1 / 0)

    assert "Your calendar could not be read." in testing.run("daily_brief", user=reader).result


def test_an_old_copy_of_a_linked_calendar_is_said_to_be_one(requester, add_source, linked_site, set_clock):
    set_clock("2027-03-04T01:00Z")
    linked_site.pages["/work.ics"] = ics("DTSTART;VALUE=DATE:20270305\nSUMMARY:Stocktake")
    add_source("work", link=f"{linked_site.url}/work.ics", owner=change(requester, time_zone="Asia/Taipei"))
    assert "out of date" not in testing.run("daily_brief", user=requester).result

    del linked_site.pages["/work.ics"]
    set_clock("2027-03-05T01:00Z")
    text = testing.run("daily_brief", user=requester).result

    assert "All day: Stocktake" in text
    assert "Your calendar may be out of date. “work” could not be fetched again." in text
    assert "Its copy of 2027-03-04 09:00 is used." in text


def test_an_event_with_no_end_is_shown_on_each_day(reader, add_source):
    endless = ics(
        "DTSTART;VALUE=DATE:20260101\nDTEND;VALUE=DATE:99991231\nSUMMARY:Secondment",
        "DTSTART:20270301T010000Z\nDTEND:99991231T235959Z\nSUMMARY:On call",
    )
    add_source("work.ics", endless, owner=reader)

    assert "- All day: Secondment\n- 1 Mar 09:00–… On call\n" in testing.run("daily_brief", user=reader).result


@pytest.mark.parametrize(
    ("day", "hours"), [(13, "03:00–15 Mar 19:00"), (14, "13 Mar 03:00–15 Mar 19:00"), (15, "13 Mar 03:00–15 Mar 19:00")]
)
def test_an_event_of_three_days_says_when_it_ends_on_each(reader, add_source, set_clock, day, hours):
    trip = "DTSTART;TZID=America/New_York:20270312T140000\nDTEND;TZID=Europe/London:20270315T110000\nSUMMARY:Trip"
    add_source("work.ics", ics(trip), owner=reader)
    set_clock(f"2027-03-{day}T01:00Z")

    assert f"- {hours} Trip\n" in testing.run("daily_brief", user=reader).result


def test_an_event_of_a_thousand_years_does_not_cost_the_calendar(reader, add_source):
    events = ics("DTSTART:20200101T000000Z\nDURATION:P999999D\nSUMMARY:Odd", "DTSTART:20270305T010000Z\nSUMMARY:Call")
    add_source("work.ics", events, owner=reader)

    assert "- 09:00 Call\n" in testing.run("daily_brief", user=reader).result
