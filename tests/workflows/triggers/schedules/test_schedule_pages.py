import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from pydantic import BaseModel

from tests.support.brief import change
from workflows import Step, Workflow
from workflows.definitions import registry
from workflows.testing import advance
from workflows.triggers.schedules import timetable
from workflows.triggers.schedules.models import Schedule

LIST, NEW = "/schedules/", "/schedules/new/"


class Report(BaseModel):
    days: int


@pytest.fixture
def client(requester, client_for, set_clock, monkeypatch, settings):
    # A sweep on the moved clock would otherwise find the login long expired.
    settings.SESSION_COOKIE_AGE = 100 * 365 * 86400
    set_clock("2027-03-04T12:00Z")
    monkeypatch.setitem(registry.load(), "report", Workflow("report", [Step("one", lambda state: None)], input=Report))
    return client_for(requester)


def typed(**fields):
    fields = {"repeat": "weekdays", "at": "07:00", "time_zone": "Asia/Taipei", **fields}
    return {f"schedule-{name}": value for name, value in fields.items()}


def at(page, schedule):
    return reverse(page, args=[schedule.public_id])


@pytest.mark.parametrize(
    ("fields", "words", "second_time"),
    [
        ({}, "Weekdays at 07:00", "Mon 8 Mar 2027, 07:00"),
        ({"repeat": "daily", "at": "18:30"}, "Every day at 18:30", "Sat 6 Mar 2027, 18:30"),
        ({"repeat": "weekly", "days": ["2", "7"]}, "Every Tuesday, Sunday at 07:00", "Tue 9 Mar 2027, 07:00"),
        ({"repeat": "monthly", "day": "L"}, "The last day of each month at 07:00", "Fri 30 Apr 2027, 07:00"),
        ({"repeat": "hourly", "at": ""}, "Every hour", "Thu 4 Mar 2027, 22:00"),
        ({"repeat": "cron", "cron": " */20  9 * * * "}, "Cron: */20 9 * * *", "Fri 5 Mar 2027, 09:20"),
    ],
)
def test_each_choice_is_previewed_saved_once_and_shown_with_its_next_times(client, fields, words, second_time):
    preview = client.get(reverse("schedule_preview"), typed(**fields)).text
    client.post(NEW, typed(**fields))
    listed = client.post(NEW, typed(**fields), follow=True).text

    assert all(words in page and second_time in page for page in (preview, listed))
    form = client.get(at("schedule", Schedule.objects.get())).context["form"]
    assert form["repeat"].value() == fields.get("repeat", "weekdays")


def test_a_workflows_input_is_asked_for_checked_and_editable(client):
    refused = client.post(f"{NEW}?workflow=report", {**typed(at="09:45"), "input-days": "many"})
    assert (refused.status_code, "09:45" in refused.text) == (422, True)

    client.post(f"{NEW}?workflow=report", {**typed(), "input-days": "7"})
    client.post(at("schedule", Schedule.objects.get()), {**typed(at="08:00"), "input-days": "30"})

    schedule = Schedule.objects.get()
    assert (schedule.input, schedule.next_at.isoformat()) == ({"days": 30}, "2027-03-05T00:00:00+00:00")


@pytest.mark.parametrize(
    "bad", [{"repeat": "cron", "cron": "daily"}, {"repeat": "weekly"}, {"at": ""}, {"at": "25:00"}]
)
def test_an_incomplete_choice_is_explained(client, bad):
    reply = client.post(NEW, typed(**bad))

    assert (reply.status_code, Schedule.objects.count()) == (422, 0)
    assert "errorlist" in client.get(reverse("schedule_preview"), typed(**bad)).text


def test_the_form_says_when_a_result_could_not_be_emailed(client, requester, request):
    assert "saved to your outbox" in client.get(NEW).text
    request.getfixturevalue("smtp")
    change(requester, email="")
    assert "You have no email address" in client.get(NEW).text


def test_only_workflows_that_one_may_start_are_offered(client):
    assert "team_brief" not in client.get(NEW).text
    assert client.post(f"{NEW}?workflow=team_brief", typed()).status_code == 403
    assert client.post(f"{NEW}?workflow=email_result", typed()).status_code == 422


def test_who_may_read_pause_edit_and_delete(client, requester, outsider, auditor, admin, client_for):
    schedule = timetable.create(requester, "daily_brief", "@daily")

    def answers(user):
        client = client_for(user)
        read, edit = client.get(at("schedule", schedule)), client.post(at("schedule", schedule), typed())
        others = [client.post(at(page, schedule)) for page in ("schedule_pause", "schedule_resume", "schedule_delete")]
        return [reply.status_code for reply in (read, edit, *others)]

    assert answers(outsider) == [404] * 5
    assert answers(auditor) == [200, 403, 403, 403, 403]
    assert answers(admin) == [200, 403, 302, 302, 302]
    assert not Schedule.objects.exists()


def test_run_now_is_one_extra_run_that_only_the_owner_may_start(client, requester, admin, client_for, smtp):
    schedule = timetable.create(requester, "daily_brief", "@daily")

    pages = {client.post(at("schedule_run", schedule), {"once": "abc"}).url for _double_click in range(2)}
    advance(1)

    assert pages == {schedule.ticks.get().run.get_absolute_url()}
    assert (len(smtp.to(requester.email)), Schedule.objects.get().next_at) == (1, schedule.next_at)
    assert client_for(admin).post(at("schedule_run", schedule)).status_code == 403


def test_a_schedule_that_a_feature_owns_links_there_and_is_deleted_there(client, requester):
    schedule = timetable.create(requester, "daily_brief", "@daily", managed_at="watch")

    assert f'href="/watches/{schedule.public_id}/"' in client.get(LIST).text
    assert client.post(at("schedule_delete", schedule)).status_code == 409


def test_a_schedule_whose_workflow_is_gone_says_so_and_can_be_deleted(client, requester, monkeypatch):
    schedule = timetable.create(requester, "report", "@hourly", input={"days": 1})
    monkeypatch.delitem(registry.load(), "report")
    advance(3600)

    assert "no workflow called" in client.get(at("schedule", schedule)).text
    assert client.post(at("schedule_delete", schedule)).status_code == 302


def test_the_list_takes_the_same_queries_however_long(client, requester):
    counts = []
    for numbers in (range(1), range(1, 6)):
        for days in numbers:
            timetable.create(requester, "report", "@hourly", input={"days": days})
        advance(3600)
        with CaptureQueriesContext(connection) as queries:
            client.get(LIST)
        counts.append(len(queries))

    assert counts[0] == counts[1]


def test_a_paused_schedule_lists_no_next_times(client, requester):
    schedule = timetable.create(requester, "daily_brief", "0 7 * * *")
    assert reverse("schedule_preview") in client.get(schedule.get_absolute_url()).text

    timetable.pause(schedule, requester)

    page = client.get(schedule.get_absolute_url()).text
    assert ("None while it is paused" in page, reverse("schedule_preview") in page) == (True, False)


def test_a_form_opened_earlier_does_not_undo_a_newer_change(client, requester):
    schedule = timetable.create(requester, "report", "0 7 * * *", input={"days": 7})
    page = schedule.get_absolute_url()
    seen = unescape(re.search(r'name="schedule-seen" value="(.*?)"', client.get(page).text)[1])
    form = typed(repeat="daily", at="07:00", days="1", day="1", cron="0 7 * * *", time_zone="UTC", seen=seen)
    form["input-days"] = 7
    timetable.update(schedule, requester, cron="0 9 15 * *")

    assert client.post(page, form | {"schedule-may_overlap": "on"}).status_code == 302
    assert list(Schedule.objects.values_list("cron", "may_overlap")) == [("0 9 15 * *", True)]

    timetable.update(schedule, requester, input={"days": 30})
    assert client.post(page, form).status_code == 409
    assert Schedule.objects.get().input == {"days": 30}
