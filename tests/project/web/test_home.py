import re
from datetime import timedelta

import pytest

from tests.support.brief import change
from workflows import stand_ins, testing
from workflows.engine import reruns, runs
from workflows.runtime.jobs import without_broker
from workflows.todos import todo_list as todos
from workflows.triggers.schedules import timetable as schedules


@pytest.fixture
def client(requester, client_for, settings):
    settings.SESSION_COOKIE_AGE = 100 * 365 * 86400
    return client_for(requester)


def test_it_shows_the_brief_being_made_then_the_brief_until_the_readers_midnight(client, requester, set_clock):
    set_clock("2027-03-04T15:00Z")
    todos.add(change(requester, time_zone="Asia/Taipei"), "Call the bank")
    assert "No brief yet today" in client.get("/").text

    with without_broker():
        runs.start("daily_brief", requester)
    assert "A new brief is being made" in client.get("/").text

    testing.drain()
    assert all(words in client.get("/").text for words in ("Call the bank", "Email this", "Thursday 4 March 2027"))

    stand_ins.move_clock(timedelta(hours=1))
    assert "No brief yet today" in client.get("/").text


@pytest.mark.parametrize(("step", "is_todays"), [("time", True), ("gather", False), ("finish", False)])
def test_a_rerun_of_yesterdays_brief_is_todays_only_if_it_read_the_time_again(client, requester, step, is_todays):
    yesterdays = testing.run("daily_brief", user=requester).run
    stand_ins.move_clock(timedelta(days=1))

    with without_broker():
        rerun = reruns.rerun(yesterdays, requester, step)
    assert client.get("/").context["newer"] == (rerun if is_todays else None)
    testing.drain()

    assert client.get("/").context["brief"] == (rerun if is_todays else None)


def test_a_poll_is_empty_until_there_is_news(client, requester):
    def poll():
        return client.get("/", {"cursor": cursor}, headers={"HX-Request": "true"})

    cursor = re.search(r"cursor=(\w+)", client.get("/").text)[1]
    assert poll().status_code == 204

    testing.run("daily_brief", user=requester)
    assert "Written without Claude" in poll().text


def test_an_action_waits_on_its_reviewers_home_alone(propose, client, approver, client_for):
    page = propose().get_absolute_url()

    assert (page in client_for(approver).get("/").text, page in client.get("/").text) == (True, False)


def test_first_steps_are_ticked_off_and_leave_with_the_first_proposal(client, requester, propose):
    def done():
        return [step.is_done for step in client.get("/").context["first_steps"]]

    assert done() == [False] * 4
    todos.add(requester, "Call the bank")
    testing.run("daily_brief", user=requester)
    assert done() == [True, False, True, False]
    propose()
    assert done() == []


def test_it_offers_a_schedule_or_names_the_next_brief(client, requester):
    assert "Get it by email each morning" in client.get("/").text
    schedules.create(requester, "daily_brief", "0 7 * * *")
    assert "Next brief" in client.get("/").text


def test_it_says_when_nothing_is_running_and_offers_an_auditor_no_button(auditor, client_for):
    page = client_for(auditor).get("/").text

    assert ("No worker is alive" in page, "Run daily brief" in page) == (True, False)
