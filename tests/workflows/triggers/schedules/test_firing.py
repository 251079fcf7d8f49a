from collections import Counter
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel

from tests.support.brief import change
from tests.support.servers import wait_for
from workflows import QuestionStep, Step, Workflow, stand_ins
from workflows.definitions import registry
from workflows.engine import runs
from workflows.models import Run
from workflows.runtime import presence
from workflows.support.refusals import Invalid, NotAllowed
from workflows.testing import advance, drain
from workflows.todos import todo_list as todos
from workflows.triggers.schedules import ticks, times, timetable

NEW_YORK = ZoneInfo("America/New_York")


class Share(BaseModel):
    among: int


@pytest.fixture(autouse=True)
def _workflows(monkeypatch, set_clock):
    set_clock("2027-03-04T12:00Z")
    share = Step("share", lambda state: setattr(state, "result", f"{12 // state.input['among']} each"))
    monkeypatch.setitem(registry.load(), "share", Workflow("share", [share], input=Share))
    monkeypatch.setitem(registry.load(), "asks", Workflow("asks", [QuestionStep("ask", "Ready?")]))


def outcomes(schedule):
    return list(schedule.ticks.order_by("id").values_list("outcome", flat=True))


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("30 2 * * *", "2027-03-13T00:00-05:00", ["13 02:30 EST", "14 03:00 EDT", "15 02:30 EDT"]),
        ("30 1 * * *", "2027-11-06T00:00-04:00", ["06 01:30 EDT", "07 01:30 EDT", "08 01:30 EST"]),
    ],
)
def test_one_run_for_each_local_day_when_the_clocks_change(requester, set_clock, cron, start, expected):
    set_clock(start)
    timetable.create(requester, "share", cron, input={"among": 1}, time_zone=NEW_YORK.key, may_overlap=True)

    for _ in range(60 * 6):
        stand_ins.move_clock(timedelta(minutes=10))
        ticks.start_due_runs()

    assert [f"{run.created_at.astimezone(NEW_YORK):%d %H:%M %Z}" for run in Run.objects.order_by("id")] == expected


def test_a_scheduler_that_is_late_into_the_repeated_hour_does_not_run_twice():
    second_pass = datetime.fromisoformat("2027-11-07T01:10-05:00")

    assert times.after(second_pass, "30 1 * * *", NEW_YORK) == [datetime.fromisoformat("2027-11-08T01:30-05:00")]


def test_a_scheduled_brief_is_emailed_to_its_owner_with_their_date(requester, smtp, set_clock):
    change(requester, time_zone="Asia/Taipei")
    todos.add(requester, "Call the bank", due=date(2027, 3, 5))
    timetable.create(requester, "daily_brief", "0 7 * * 1-5")

    set_clock("2027-03-04T22:59Z")
    drain()
    assert not Run.objects.exists()
    advance(60)
    advance(60)

    [message] = smtp.messages
    assert (message.recipients, message["Subject"]) == ([requester.email], "Daily brief · 2027-03-05")
    assert "Friday 5 March 2027" in message.text
    assert "Due today\n\n- Call the bank" in message.text
    assert Run.objects.get().get_absolute_url() in message.text


@pytest.mark.stack
def test_two_schedulers_on_a_utc_server_start_one_brief_for_taipeis_day(stack, smtp):
    # The real clock runs here, so the latest 07:00 in Taipei is made due as both schedulers watch.
    stack.shell("""
        from workflows import stand_ins
        from workflows.support import clock
        from project.accounts.models import User
        from workflows.triggers.schedules import timetable
        from workflows.todos.todo_list import add

        User.objects.update(time_zone="Asia/Taipei")
        for user in User.objects.exclude(role="auditor"):
            add(user, "Call the bank", due=clock.now().astimezone(user.zone).date())
            timetable.create(user, "daily_brief", "0 7 * * *")
    """)
    stack.start("scheduler", "scheduler", "runs", "sending", EMAIL_URL=smtp.url, TZ="UTC")
    schedulers = "SELECT count(*) FROM workflows_process WHERE duty = 'scheduler'"
    wait_for(lambda: stack.sql(schedulers) == [(2,)], "both schedulers")

    stack.sql("UPDATE schedules_schedule SET next_at = '2026-01-01 23:00:00'")
    wait_for(lambda: len(smtp.messages) >= 5, "five briefs")

    assert set(Counter(message["To"] for message in smtp.messages).values()) == {1}
    assert stack.sql("SELECT count(*) FROM workflows_run") == stack.sql("SELECT count(*) FROM schedules_tick") == [(5,)]
    for message in smtp.messages:
        sent = message["Date"].datetime.astimezone(ZoneInfo("Asia/Taipei"))
        assert f"{sent:%A} {sent.day} {sent:%B}" in message.text
        assert "Due today\n\n- Call the bank" in message.text


def test_missed_times_become_one_late_run(requester):
    schedule = timetable.create(requester, "share", "@hourly", input={"among": 4})

    advance(timedelta(days=3, minutes=10))
    advance(60)

    assert Run.objects.get().result == "3 each"
    assert "Started late" in schedule.ticks.get().detail


@pytest.mark.parametrize(("may_overlap", "second"), [(False, "skipped"), (True, "started")])
def test_a_time_is_skipped_while_the_run_before_waits(requester, may_overlap, second):
    schedule = timetable.create(requester, "asks", "@hourly", may_overlap=may_overlap)

    advance(3600)
    advance(3600)

    assert outcomes(schedule) == ["started", second]


def test_history_is_trimmed_without_forgetting_the_unfinished_run(requester):
    schedule = timetable.create(requester, "asks", "* * * * *")

    for _ in range(ticks.TICKS_KEPT + 5):
        advance(60)

    assert outcomes(schedule) == ["started"] + ["skipped"] * ticks.TICKS_KEPT


def test_times_that_pass_during_a_pause_are_not_made_up(requester):
    schedule = timetable.create(requester, "daily_brief", "@hourly")
    timetable.pause(schedule, requester)
    advance(timedelta(hours=5, minutes=30))
    timetable.resume(schedule, requester)
    drain()
    assert outcomes(schedule) == []

    advance(timedelta(minutes=30))
    assert outcomes(schedule) == ["started"]


def test_the_owner_hears_of_failures_once_a_day_even_without_asking_for_results(requester, smtp):
    for among in (0, 1):
        timetable.create(requester, "share", "@hourly", input={"among": among}, email_result=False)

    for _ in range(3):
        advance(3600)

    [message] = smtp.messages
    assert message["Subject"] == "Your scheduled “share” failed"
    assert "by zero" in message.text


def test_a_failed_run_that_is_retried_is_emailed_once_when_it_completes(requester, smtp, monkeypatch):
    schedule = timetable.create(requester, "share", "0 13 * * *", input={"among": 0})
    advance(3600)
    run = schedule.ticks.get().run
    runs.retry(run, requester)
    advance(5)
    assert [message["Subject"] for message in smtp.messages] == ["Your scheduled “share” failed"]

    mended = Step("share", lambda state: setattr(state, "result", "Nobody to share with"))
    monkeypatch.setitem(registry.load(), "share", Workflow("share", [mended], input=Share))
    runs.retry(run, requester)
    for _ in range(2):
        advance(5)

    assert [message.text.splitlines()[0] for message in smtp.messages[1:]] == ["Nobody to share with"]


def test_a_failed_run_is_emailed_after_a_retry_however_many_times_have_come_since(requester, smtp, monkeypatch):
    monkeypatch.setattr(ticks, "TICKS_KEPT", 2)
    schedule = timetable.create(requester, "share", "@hourly", input={"among": 0})
    advance(3600)
    run = schedule.ticks.get().run
    mended = Step("share", lambda state: setattr(state, "result", "Nobody to share with"))
    monkeypatch.setitem(registry.load(), "share", Workflow("share", [mended], input=Share))
    for _ in range(4):
        advance(3600)
    assert schedule.ticks.count() == 3

    runs.retry(run, requester)
    advance(5)

    assert run.get_absolute_url() in smtp.messages[-1].text
    assert smtp.messages[-1].text.startswith("Nobody to share with")


@pytest.mark.parametrize(("deployed", "outcome"), [(True, "started"), (False, "failed")])
def test_a_scheduler_that_lacks_the_workflow_leaves_it_a_while_to_one_that_has_it(
    requester, monkeypatch, deployed, outcome
):
    schedule = timetable.create(requester, "share", "0 13 * * *", input={"among": 1})
    share = registry.load().pop("share")
    monkeypatch.setattr(presence, "workflows", lambda: {"share": {share.digest}})
    stand_ins.move_clock(timedelta(hours=1))
    ticks.start_due_runs()
    assert outcomes(schedule) == []

    registry.load().update({"share": share} if deployed else {})
    stand_ins.move_clock(ticks.LATE)
    ticks.start_due_runs()
    registry.load()["share"] = share

    assert outcomes(schedule) == [outcome]


def test_each_run_needs_the_owners_rights_as_they_are_now(admin, requester, outsider, smtp):
    demoted = timetable.create(admin, "team_brief", "@hourly")
    gone = timetable.create(requester, "daily_brief", "@hourly")
    fine = timetable.create(outsider, "daily_brief", "@hourly")
    change(admin, role="member")
    change(requester, is_active=False)

    advance(3600)

    assert [outcomes(schedule) for schedule in (demoted, gone, fine)] == [["failed"], ["skipped"], ["started"]]
    assert "role" in smtp.to(admin.email)[0].text


@pytest.mark.parametrize(
    "cron", ["", "0 7 * *", "* * * * * *", "61 7 * * *", "0 7 30 2 *", "*/0 * * * *", "０ 7 * * *"]
)
def test_bad_cron_is_refused(requester, cron):
    with pytest.raises(Invalid):
        timetable.create(requester, "daily_brief", cron)


def test_a_schedule_that_could_never_start_is_refused(requester):
    with pytest.raises(NotAllowed):
        timetable.create(requester, "team_brief", "@daily")
    with pytest.raises(Invalid, match="among"):
        timetable.create(requester, "share", "@daily", input={"among": "all"})
    with pytest.raises(Invalid, match="time zone"):
        timetable.create(requester, "daily_brief", "@daily", time_zone="Mars/Olympus")
