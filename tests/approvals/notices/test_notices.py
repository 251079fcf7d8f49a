"""Who is told what, and when. No notice decides, loses or holds up an action."""

import re
from datetime import timedelta
from unittest import mock

import pytest
import standardwebhooks
from django.db import OperationalError, connection
from django.test import Client

from approvals.models import Action, AuditEntry, ChatNotice, Switches
from approvals.notices import digests, outcomes
from approvals.policy import endpoints
from approvals.policy.policies import set_policy
from approvals.review import decisions
from tests.support.approvals import ASKED, LETTER, OPS, SENT, fresh, group_of, statuses
from workflows.notices.models import Notice
from workflows.support.refusals import NotAllowed
from workflows.testing import advance, drain


def subjects(smtp, user):
    return [message["Subject"].partition(":")[0] for message in smtp.to(user.email)]


def test_reviewers_are_asked_and_reminded_and_the_requester_hears_the_outcome(
    admin, propose, requester, approver, second_approver, outsider, smtp
):
    set_policy(admin, "email", quorum=2)
    action = propose()
    drain()
    decisions.approve(action, approver, 1)
    drain(), advance(timedelta(days=6)), advance(3600)
    assert subjects(smtp, second_approver) == ["Approval needed", "Reminder"]
    assert (subjects(smtp, approver), subjects(smtp, requester)) == (["Approval needed"], [])

    decisions.reject(action, second_approver, 1, "Wrong week")
    drain()

    assert (subjects(smtp, requester), subjects(smtp, outsider)) == (["Rejected"], [])
    assert "Wrong week" in smtp.to(requester.email)[0].text
    assert not any(LETTER["body"] in message.text or OPS in message.text for message in smtp.messages)


def test_an_edit_asks_again_those_whose_approval_it_voided(admin, propose, approver, second_approver, smtp):
    set_policy(admin, "email", quorum=2)
    action = propose()
    drain()
    decisions.approve(action, approver, 1)
    decisions.edit(action, second_approver, 1, {**LETTER, "body": "Better"})
    drain()
    assert (len(subjects(smtp, approver)), len(subjects(smtp, second_approver))) == (2, 1)


def test_a_fallback_group_takes_over(admin, propose, approver, second_approver, smtp):
    groups = {"group": group_of("Finance", approver), "fallback_group": group_of("Deputies", second_approver)}
    set_policy(admin, "email", **groups, fallback_after=timedelta(hours=4))
    action = propose()
    advance(timedelta(hours=3))
    with pytest.raises(NotAllowed):
        decisions.approve(action, second_approver, 1)
    assert (subjects(smtp, second_approver), list(Action.objects.waiting_for(second_approver))) == ([], [])

    advance(timedelta(hours=1))
    assert subjects(smtp, second_approver) == ["Still undecided"]
    decisions.approve(Action.objects.waiting_for(second_approver).get(), second_approver, 1)
    drain()
    assert (statuses(action), len(smtp.to(OPS))) == (ASKED + SENT, 1)


def test_a_mail_scanner_decides_nothing(propose, approver, client_for, smtp, settings):
    action = propose()
    drain()
    [link] = re.findall(r"https?://\S+", smtp.to(approver.email)[0].text)
    page, query = link.removeprefix(settings.COUNTERSIGN_URL), {"decision": "approve", "version": 1}
    assert page == action.get_absolute_url()

    stranger, signed_in = Client(), client_for(approver)
    for url in (page, f"{page}decide/", f"{page}edit/", f"/api/v1/actions/{action.public_id}/approve"):
        for client in (stranger, signed_in):
            assert {client.get(url, query).status_code, client.head(url, query).status_code} <= {200, 302, 405}
    assert stranger.post(f"{page}decide/", query).url.startswith("/login/")
    signed_in.handler.enforce_csrf_checks = True
    assert signed_in.post(f"{page}decide/", query).status_code == 403
    drain()

    assert (statuses(action), smtp.to(OPS)) == (ASKED, [])


def test_chat_is_told_in_slacks_format_or_as_signed_json(admin, propose, requester, http_service, settings):
    endpoints.add(admin, "slack", f"{http_service.url}/slack", "slack")
    secret = endpoints.add(admin, "bot", f"{http_service.url}/bot", "notices").secret
    requester.username = "<!channel> & co"
    requester.save()
    action = propose()
    drain()

    slack, bot = http_service.requests
    assert slack.json["text"].startswith("Approval needed: Email from &lt;!channel&gt; &amp; co.")
    assert slack.json["text"].endswith(f"<{settings.COUNTERSIGN_URL}{action.get_absolute_url()}>")
    event = standardwebhooks.Webhook(secret).verify(bot.body, bot.headers)
    assert (event["type"], event["data"]["id"]) == ("action.request", action.public_id)


@pytest.mark.parametrize(("failure", "posts"), [(503, 3), (404, 2)])
def test_notices_that_fail_hold_nothing_up(admin, pay, bank, approver, http_service, smtp, failure, posts):
    endpoints.add(admin, "slack", http_service.url, "slack")
    http_service.script.extend([failure] * 2)
    smtp.stop()
    action = pay()
    pay()
    drain()
    decisions.approve(action, approver, 1)
    drain()
    assert (statuses(action), len(bank.calls)) == (ASKED + SENT, 1)

    smtp.start()
    advance(60)
    assert (len(http_service.requests), ChatNotice.objects.count()) == (posts, 0)
    assert subjects(smtp, approver) == ["Approval needed"]


def test_a_notice_that_cannot_even_be_stored_loses_nothing(pay, approver, monkeypatch):
    monkeypatch.setattr(digests, "hold", lambda *args, **options: Action.objects.raw("SELECT nonsense")[0])
    action = decisions.approve(pay(), approver, 1)
    drain()
    assert fresh(action).status == "completed"


def test_each_outcome_is_told_once_as_it_was_however_late_and_often_the_trail_is_read(pay, approver, requester):
    decisions.reject(pay(), approver, 1, "Too much")
    decisions.reject(pay(), approver, 1, "Too late")
    for _ in range(2):
        outcomes.tell()
        assert Switches.read().told_to == AuditEntry.objects.latest("number").number
        Switches.objects.update(told_to=0)

    told = Notice.objects.filter(user=requester).order_by("pk")
    assert [(one.subject[:8], one.body[:8]) for one in told] == [("Rejected", "Too much"), ("Rejected", "Too late")]


@pytest.mark.django_db(transaction=True)
def test_an_outcome_is_still_told_after_the_database_was_too_busy_to_begin(no_workers, pay, approver, requester):
    decisions.reject(pay(), approver, 1, "Too much")
    busy = [OperationalError("database is locked")]

    def begin(*args, real=connection.set_autocommit, **options):
        if busy:
            raise busy.pop()
        real(*args, **options)

    with mock.patch.object(connection, "set_autocommit", begin), pytest.raises(OperationalError):
        outcomes.tell()
    outcomes.tell()

    assert Notice.objects.filter(user=requester).count() == 1
