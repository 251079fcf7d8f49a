"""Between approve and sent: what was signed goes out, once, or the page says why not."""

import json
import re
from datetime import timedelta
from html import unescape

import pytest
from django.db import connection

from approvals import ActionStep, Email, signing
from approvals.delivery import claim
from approvals.models import Action, Decision
from approvals.policy.policies import set_policy
from approvals.review import deadlines, decisions
from tests.support.approvals import (
    ASKED,
    LETTER,
    OPS,
    SENT,
    actions_of,
    add_rule,
    decide,
    fresh,
    refusals,
    statuses,
    text_of,
)
from workflows import PermanentError, QuestionStep, Step, TemporaryError, Workflow, stand_ins
from workflows.engine import runs
from workflows.support import clock
from workflows.support.refusals import Conflict
from workflows.testing import advance, drain, run

TRIED = [*ASKED, "approved", "executing"]
UNKNOWN = [*TRIED, "outcome_unknown"]
MAIL = Workflow("mail", [ActionStep("email", lambda s: Email(**LETTER)), QuestionStep("more", "Anything else?")])


class Killed(BaseException):
    """Stands for the death of the sender: nothing catches it."""


@pytest.fixture
def page_of(client_for, admin):
    return lambda thing: text_of(client_for(admin).get(thing.get_absolute_url()))


@pytest.fixture
def approved_email(propose, approver, smtp):
    """With its notices already out of the way of any scripted fault."""
    action = propose()
    drain()
    return decisions.approve(action, approver, 1)


@pytest.fixture
def approved(pay, approver):
    return decisions.approve(pay(), approver, 1)


def lose_the_lease(settings):
    stand_ins.move_clock(timedelta(seconds=settings.COUNTERSIGN_LEASE_SECONDS + 1))
    claim.recover()


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)


@pytest.mark.parametrize("first", ["the sweep", "the sender"])
def test_an_approval_that_lapsed_is_not_sent(approved_email, smtp, page_of, first):
    stand_ins.move_clock(timedelta(hours=24))
    if first == "the sender":
        claim.attend(approved_email.pk)
    else:
        deadlines.keep_deadlines()
    drain()
    assert (statuses(approved_email), smtp.to(OPS)) == ([*ASKED, "approved", "expired"], [])
    assert "The approval lapsed before it could be sent. Nothing was sent." in page_of(approved_email)


def test_the_mail_is_the_card(propose, approver, smtp, client_for, settings):
    action = propose(cc=["b@partner.test"], subject="報告 <b> =?x?=", body="  One & two\n.\n\n*三*")
    card = client_for(approver).get(action.get_absolute_url()).content.decode()
    decisions.approve(action, approver, 1)
    settings.EMAIL_FROM = "someone-else@example.com"
    drain()

    def shown(pattern):
        return [unescape(text) for text in re.findall(pattern, card, re.S)]

    [message] = smtp.to(OPS)
    assert shown(r'class="address.*?">(\S+)') == message.recipients == [message["To"], message["Cc"]]
    assert shown(r'id="subject">(.*?)</strong>') == [message["Subject"]]
    assert shown(r'id="body">(.*?)</div>') == [message.text]
    assert shown(r"<dt>From</dt><dd>(.*?)</dd>") == [message["From"]]


FORGED = json.dumps({**LETTER, "cc": [], "to": ["thief@evil.test"]})
ALTERATIONS = {
    "payload": ("UPDATE approvals_version SET payload_json = %s", FORGED),
    "and hash": ("UPDATE approvals_version SET payload_json = %s, payload_hash = %s", FORGED, signing.digest(FORGED)),
    "sender": ("UPDATE approvals_version SET destination_json = %s", '{"from":"ceo@example.com"}'),
    "facts": ("UPDATE approvals_version SET grounds_json = %s", "not even JSON"),
    "kind": ("UPDATE approvals_action SET kind = %s", "task"),
    "workflow": ("UPDATE approvals_action SET workflow = %s", "lax"),
}


@pytest.mark.parametrize("column", ALTERATIONS)
def test_an_altered_action_is_never_sent(approved_email, second_approver, smtp, page_of, column):
    sql(*ALTERATIONS[column])
    drain()
    with pytest.raises(Conflict):
        decisions.approve(approved_email, second_approver, 1)
    drain()

    assert statuses(approved_email) == [*ASKED, "approved", "pending_approval"]
    assert refusals(approved_email) == ["The stored action was altered outside Countersign, so it can never be sent."]
    assert smtp.to(OPS) == smtp.to("thief@evil.test") == []
    assert "altered outside Countersign" in page_of(approved_email)
    assert decisions.reject(approved_email, second_approver, 1, "Tampered with").status == "rejected"


@pytest.mark.parametrize(("before", "after"), [("pending", "pending_approval"), ("rejected", "cancelled")])
def test_a_status_set_by_sql_sends_nothing(pay, bank, approver, before, after):
    action, genuine = pay(), decisions.approve(pay(1), approver, 1).decisions.get()
    if before == "rejected":
        decisions.reject(action, approver, 1, "No")
    genuine.pk, genuine.action, genuine.version = None, action, action.current
    genuine.save()
    sql("UPDATE approvals_action SET status = 'approved' WHERE id = %s", action.pk)
    drain()
    assert (fresh(action).status, [amount for _key, amount in bank.calls]) == (after, [1])
    assert "marked as approved outside Countersign" in fresh(action).reason


def test_an_approval_cannot_be_moved_to_another_person_or_time(approved, bank, second_approver):
    Decision.objects.update(actor=second_approver, created_at=clock.now() + timedelta(days=9))
    drain()
    assert (statuses(approved), bank.calls) == ([*ASKED, "approved", "pending_approval"], [])


def test_a_completed_action_set_back_to_approved_is_not_sent_again(approved, bank):
    drain()
    sql("DELETE FROM approvals_delivery")
    sql("UPDATE approvals_action SET status = 'approved'")
    drain()
    assert (fresh(approved).status, len(bank.calls)) == ("cancelled", 1)


def test_a_550_fails_it_and_says_who_did_not_get_it(approved_email, approver, smtp, page_of, client_for):
    smtp.refuse(OPS)
    advance(3600)
    assert (statuses(approved_email), smtp.to(OPS)) == ([*TRIED, "failed"], [])
    assert re.findall(r'>(\S+)</span><span class="badge bad">Did not get it', page_of(approved_email)) == [OPS]

    smtp.refused.clear()
    decide(client_for(approver), approved_email, "retry")
    drain()
    assert (statuses(approved_email), len(smtp.to(OPS))) == ([*TRIED, "failed", *SENT], 1)


def test_a_dropped_line_after_the_message_is_never_resent(approved_email, smtp):
    smtp.fail("kept", "drop")
    for _ in range(6):
        advance(timedelta(days=2) if smtp.to(OPS) else 0)
    assert (statuses(approved_email), len(smtp.to(OPS))) == (UNKNOWN, 1)


def test_a_refused_connection_is_tried_again(approved_email, smtp):
    smtp.stop()
    drain()
    smtp.start()
    advance(1)
    assert (statuses(approved_email), len(smtp.to(OPS))) == (TRIED + SENT, 1)


def test_tries_that_sent_nothing_back_off_and_end(approved, bank):
    bank.script.extend([TemporaryError("Busy", retry_after=90), *[TemporaryError("Busy")] * 20])
    drain()
    advance(80)
    assert len(bank.calls) == 1
    for _ in range(15):
        advance(600)
    assert (fresh(approved).status, fresh(approved).reason) == ("failed", "Nothing was sent. Busy")
    assert bank.calls == [(approved.public_id, 100)] * 12


@pytest.mark.parametrize(
    ("outcome", "then", "calls"), [("completed", ["completed"], 1), ("failed", ["failed"], 1), ("resend", SENT, 2)]
)
def test_a_person_settles_an_unknown_outcome(approved, bank, approver, api_for, outcome, then, calls):
    bank.script.append(OSError("Reset"))
    drain()
    api, route = api_for(approver), f"/actions/{approved.public_id}/settle"
    body = {"version": 2, "outcome": outcome, "reason": "I asked the bank"}
    replies = [api.post(route, {**body, **wrong}) for wrong in ({"version": 1}, {"reason": " "}, {}, {})]
    drain()
    assert [reply.status_code for reply in replies] == [409, 422, 200, 409]
    assert (statuses(approved), len(bank.calls)) == (UNKNOWN + then, calls)


def test_the_form_that_settled_one_unknown_outcome_cannot_settle_the_next(approved, bank, approver):
    bank.script.extend([OSError(), OSError()])
    drain()
    decisions.settle(approved, approver, 2, "resend", "Not there")
    drain()
    with pytest.raises(Conflict, match="this is now version 3"):
        decisions.settle(approved, approver, 2, "resend", "Not there")
    assert len(bank.calls) == 2


def test_a_reviewer_can_settle_what_a_rule_approved(admin, approver, pay, bank, client_for):
    set_policy(admin, "payment", autonomy="automatic")
    add_rule(admin, "payment", "Any")
    bank.script.append(OSError())
    action = pay()
    drain()
    assert "Did it go through?" in text_of(client_for(approver).get(action.get_absolute_url()))


def test_a_sender_that_dies_in_the_call_leaves_the_outcome_unknown(approved, bank, settings):
    bank.script.append(Killed())
    with pytest.raises(Killed):
        drain()
    drain()
    assert statuses(approved) == TRIED
    lose_the_lease(settings)
    advance(3600)
    assert (statuses(approved), len(bank.calls)) == (UNKNOWN, 1)


def test_a_sender_that_lost_its_lease_stops_before_data(approved_email, smtp, settings, monkeypatch):
    real = Email.execute
    with monkeypatch.context() as patch:
        patch.setattr(Email, "execute", lambda email, told: lose_the_lease(settings) or real(email, told))
        claim.attend(approved_email.pk)
    assert (statuses(approved_email), smtp.to(OPS)) == ([*TRIED, "approved"], [])
    advance(1)
    assert (statuses(approved_email), len(smtp.to(OPS))) == (TRIED + SENT, 1)


def test_a_late_receipt_settles_it(approved, bank, settings):
    bank.script.append(lambda told: lose_the_lease(settings) or "paid late")
    drain()
    assert (statuses(approved), approved.read_effect().plain_result) == ([*UNKNOWN, "completed"], "paid late")


def test_a_late_receipt_stops_a_resend_that_a_person_asked_for(approved, bank, approver, settings):
    def slowly(told):
        lose_the_lease(settings)
        decisions.settle(approved, approver, 2, "resend", "I see nothing")

    bank.script.append(slowly)
    drain()
    assert (statuses(approved), len(bank.calls)) == ([*UNKNOWN, "approved", "cancelled"], 1)
    assert "already sent" in fresh(approved).reason


def test_cancelling_before_sending_starts_sends_nothing(requester, approver, smtp):
    trial = run(MAIL, user=requester)
    action = decisions.approve(actions_of(trial)[0], approver, 1)
    trial.cancel()
    assert (statuses(action), trial.status, smtp.to(OPS)) == ([*ASKED, "approved", "cancelled"], "cancelled", [])


def test_cancelling_afterwards_says_that_it_was_already_sent(requester, approver, smtp, page_of):
    trial = run(MAIL, user=requester)
    action = decisions.approve(actions_of(trial)[0], approver, 1)
    trial.proceed().cancel()
    assert (statuses(action), trial.status, len(smtp.to(OPS))) == (ASKED + SENT, "cancelled", 1)
    assert f"already sent to {OPS}" in page_of(trial.run)
    assert "had already been sent" in page_of(action)


@pytest.mark.parametrize(
    ("error", "then"),
    [(None, ["completed"]), (TemporaryError("Busy"), ["approved", "cancelled"]), (OSError(), ["outcome_unknown"])],
)
def test_cancelling_waits_for_a_call_that_is_under_way(requester, approver, bank, error, then):
    after = []
    steps = [ActionStep("pay", lambda s: bank.Payment(amount=5)), Step("after", after.append)]
    trial = run(Workflow("pay", steps), user=requester)

    def cancel_meanwhile(told):
        assert not runs.cancel(trial.run, requester).is_over
        if error:
            raise error

    bank.script.append(cancel_meanwhile)
    action = decisions.approve(actions_of(trial)[0], approver, 1)
    advance(0), advance(60)
    assert (statuses(action), len(bank.calls)) == (TRIED + then, 1)
    if then == ["outcome_unknown"]:
        assert not trial.run.is_over
        with pytest.raises(Conflict, match="Its run was stopped"):
            decisions.settle(action, approver, 2, "resend", "Not there")
        decisions.settle(action, approver, 2, "failed", "Not there")
    assert (trial.proceed().status, after) == ("cancelled", [])


def test_a_run_that_fails_later_lists_what_was_already_done(requester, approver, smtp, page_of):
    def book(state):
        raise PermanentError("The ledger is closed.")

    trial = run(Workflow("mail", [ActionStep("email", lambda s: Email(**LETTER)), Step("book", book)]), user=requester)
    decisions.approve(Action.objects.get(), approver, 1)
    page = page_of(trial.proceed().run)
    assert "Already done, and not undone" in page
    assert f"already sent to {OPS}" in page
