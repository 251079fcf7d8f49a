from datetime import timedelta

import pytest

from approvals.notices import digests
from approvals.policy import endpoints
from approvals.review import decisions
from workflows.engine import runs
from workflows.support import clock
from workflows.testing import advance, drain

APPROVER = "approver@example.com"


def subjects(smtp, address=APPROVER):
    return [each["Subject"] for each in smtp.to(address)]


def test_a_burst_becomes_a_digest_that_says_what_waits(propose, approver, smtp):
    for number in range(9):
        action = propose() if number < 8 else propose("task", title="Call")
        drain()
    decisions.reject(propose(), approver, 1, "No.")
    assert len(subjects(smtp)) == 2
    advance(3)

    assert subjects(smtp)[2:] == ["7 actions wait for you: 6 × Email (Outside agents), 1 × Task (Outside agents)"]
    assert action.title not in smtp.to(APPROVER)[2].text


@pytest.mark.parametrize(("choice", "hours"), [("hourly", 1), ("daily", 21), ("never", None)])
def test_each_person_chooses_when_to_hear(propose, approver, second_approver, client_for, smtp, choice, hours):
    form = {"language": "en", "time_zone": "Asia/Taipei", "email": APPROVER, "notice_times": choice}
    client_for(approver).post("/settings/", form)
    advance(clock.now().replace(hour=3, minute=0, second=1) + timedelta(days=1) - clock.now())  # 11:00 in Taipei
    for _ in range(2):
        propose()
    advance(timedelta(hours=hours or 30, minutes=-1))
    assert (subjects(smtp), len(subjects(smtp, second_approver.email)) > 0) == ([], True)

    advance(60)
    assert subjects(smtp) == ["2 actions wait for you: 2 × Email (Outside agents)"] * bool(hours)


def test_no_notice_goes_for_what_is_no_longer_open(start_reminders, propose, requester, admin, smtp, http_service):
    endpoints.add(admin, "chat", http_service.url, "notices")
    smtp.stop()
    http_service.answer = lambda request: 429
    trial, _actions = start_reminders(3)
    single = propose()
    advance(3)
    assert len(http_service.requests) == 2

    runs.cancel(trial.run, requester)
    decisions.withdraw(single, requester)
    smtp.start()
    advance(3600)

    assert (smtp.messages, len(http_service.requests)) == ([], 2)


def test_a_batch_has_one_reminder_and_edits_tell_nobody_twice(start_reminders, approver, second_approver, smtp):
    _trial, actions = start_reminders(3)
    for action in actions[:2]:
        decisions.edit(action, second_approver, 1, {**action.current.payload, "body": "Please."})
        advance(70)
    advance(timedelta(days=6))
    advance(timedelta(days=2))

    assert [each.partition(" action")[0] for each in subjects(smtp)] == ["3", "Reminder: 3"]
    assert subjects(smtp, "requester@example.com") == ["Reminders has ended. Expired: 3"]


def test_an_hourly_notice_counts_what_waits_of_a_batch_by_then(start_reminders, approver, second_approver, smtp):
    type(approver).objects.filter(pk=approver.pk).update(notice_times="hourly")
    advance(clock.now().replace(minute=0, second=1) + timedelta(hours=1) - clock.now())
    _trial, actions = start_reminders(3)
    advance(60)
    decisions.reject(actions[0], second_approver, 1, "Paid.")
    advance(3600)

    assert subjects(smtp) == ["2 actions wait for you: 2 × Email (Reminders)"]


def test_a_digest_that_is_tried_again_keeps_only_its_outcomes_once_nothing_waits(propose, requester, approver, smtp):
    type(approver).objects.filter(pk=approver.pk).update(notice_times="hourly")
    advance(clock.now().replace(minute=0, second=1) + timedelta(hours=1) - clock.now())
    action = propose()
    digests.hold(type(approver).objects.get(pk=approver.pk), "Yours was sent", "To Sam.", "sent")
    smtp.stop()
    advance(3600)
    decisions.withdraw(action, requester)
    smtp.start()
    advance(3600)

    [digest] = smtp.to(APPROVER)
    assert digest["Subject"] == "1 outcome of what you asked for"
    assert digest.text.split() == ["Yours", "was", "sent", "To", "Sam."]
