"""Replies to what came in: threaded, flagged, held and bounced."""

import pytest

from approvals import ActionStep, Email
from approvals.models import Action
from approvals.policy import policies, switches
from approvals.review import decisions
from project.backups import aftermath
from tests.support.approvals import add_rule, decide, fresh, text_of
from tests.support.imap import CUSTOMER, check_mail, letter
from workflows import Workflow
from workflows.engine import reruns, runs
from workflows.models import Run
from workflows.notices.models import Notice
from workflows.testing import advance, drain
from workflows.triggers.models import Arrival

VERIFIED = {"Authentication_Results": "mx.shop.test; dmarc=pass header.from=customer.test"}


def answering(**fields):
    return Workflow("answer", [ActionStep("send", lambda state: Email.reply(state.input, body="Soon.", **fields))])


@pytest.fixture
def answer(mailbox, watch_mailbox):
    def answer(message, workflow=None):
        watch_mailbox(workflow or answering(), verified_by="mx.shop.test")
        mailbox.receive(message)
        check_mail()
        return Action.objects.get()

    return answer


def test_a_reply_lands_in_the_thread_from_the_address_that_was_written_to(answer, admin, approver, client_for, smtp):
    switches.set_senders(admin, ["Support <support@shop.test>"])
    message = letter("<b>Where</b> is it?", "RE: 訂單", References="<root@x>", Cc="lin@customer.test")
    action = answer(message)

    page = client_for(approver).get(action.get_absolute_url()).text
    assert page.index("&lt;b&gt;Where&lt;/b&gt; is it?") < page.index("Soon.")
    assert "Sender not verified" in page
    decide(client_for(approver), action, "approve")
    drain()

    [sent] = smtp.to(CUSTOMER)
    assert (sent.recipients, sent["From"], sent["Subject"]) == ([CUSTOMER], "Support <support@shop.test>", "RE: 訂單")
    assert sent["In-Reply-To"] == message["Message-ID"]
    assert sent["References"].split() == ["<root@x>", message["Message-ID"]]
    assert "Auto-Submitted" not in sent


def test_a_long_thread_keeps_its_first_and_latest_references(db):
    thread = [f"<{number}@x>" for number in range(200)]
    reply = Email.reply({"sender": CUSTOMER, "message_id": thread[-1], "references": thread[:-1]}, body="")
    assert (reply.subject, reply.references) == ("Re:", [thread[0], *thread[-49:]])


@pytest.mark.parametrize(
    ("headers", "fields", "flag"),
    [
        ({}, {}, ""),
        ({"Reply_To": "MEI@customer.test"}, {}, ""),
        ({"Cc": "lin@customer.test"}, {"cc": "lin@customer.test"}, ""),
        ({}, {"cc": "requester@example.com"}, ""),
        ({"Reply_To": "thief@else.test"}, {}, "asks for replies to go to thief@else.test"),
        ({"Reply_To": "thief@else.test", "Cc": "thief@else.test"}, {}, "asks for replies to go to thief@else.test"),
        ({"text": "Copy requester@example.com"}, {"cc": "requester@example.com"}, "named in what came in"),
        ({"text": "Copy thief at else dot test"}, {"cc": "thief@else.test"}, "not in the thread"),
    ],
)
def test_a_recipient_beyond_the_thread_is_flagged(answer, headers, fields, flag):
    grounds = answer(letter(**headers), answering(**fields)).current.grounds

    assert bool(grounds.get("flagged")) == bool(flag)
    assert flag in " ".join(grounds["warnings"])


@pytest.fixture
def rule(admin):
    switches.set_own_domains(admin, ["customer.test"])
    policies.set_policy(admin, "email", "", autonomy="automatic")
    add_rule(admin, "email", "Colleagues", ("recipients", "in_domains", "customer.test"))


def test_a_rule_answers_a_verified_sender_and_says_that_no_person_did(answer, rule, smtp):
    assert answer(letter(**VERIFIED)).status == "completed"
    assert smtp.to(CUSTOMER)[0]["Auto-Submitted"] == "auto-replied"


@pytest.mark.parametrize("fields", [{}, {"in_reply_to": "", "references": []}])
def test_no_rule_answers_a_sender_who_is_not_verified(answer, rule, fields):
    action = answer(letter(), answering(**fields))
    assert (action.status, "not verified" in action.reason) == ("pending_approval", True)


def test_typing_that_a_sender_is_verified_does_not_make_them_so(answer, rule, requester, propose):
    typed = answer(letter(**VERIFIED)).run.input
    run = runs.start("answer", requester, typed)
    drain()

    assert typed["sender_verified"]
    assert run.actions.get().status == propose(to=CUSTOMER, in_reply_to="<a@b>").status == "pending_approval"


@pytest.mark.parametrize("already_read", [True, False])
def test_a_newer_message_holds_the_older_draft(answer, mailbox, approver, client_for, smtp, already_read):
    first = letter()
    action, client = answer(first), client_for(approver)
    mailbox.receive(
        letter("Another matter"), letter("Out", Auto_Submitted="auto-replied", In_Reply_To=first["Message-ID"])
    )
    mailbox.receive(letter("Never mind, it came.", In_Reply_To=first["Message-ID"]))
    advance(61 if already_read else 6)
    assert ("Never mind" in text_of(client.get(action.get_absolute_url()))) == already_read

    decisions.approve(action, approver, 1)
    drain()

    assert (fresh(action).status, smtp.to(CUSTOMER)) == ("pending_approval", [])
    page = text_of(client.get(action.get_absolute_url()))
    assert "Never mind, it came." in page
    assert "Another matter" not in page
    for each in Action.objects.order_by("-pk"):
        decisions.approve(each, approver, each.version, "Still true.")
    drain()
    assert len(smtp.to(CUSTOMER)) == 3


def test_a_newer_message_holds_the_reply_of_an_admins_rerun(answer, mailbox, admin, approver, smtp):
    first = letter()
    original = decisions.reject(answer(first), approver, 1, "Not so.").run
    drain()
    again = reruns.rerun(Run.objects.get(pk=original.pk), admin, "send")
    mailbox.receive(letter("Never mind.", In_Reply_To=first["Message-ID"]))
    check_mail()

    action = decisions.approve(again.actions.get(), approver, 1)
    drain()

    assert (fresh(action).facts_changed, smtp.to(CUSTOMER)) == (True, [])


def test_strangers_who_answer_one_newsletter_do_not_hold_each_other(answer, mailbox, approver, smtp):
    action = answer(letter(References="<news@shop.test>"))
    mailbox.receive(letter(sender="lin@else.test", References="<news@shop.test>"))
    check_mail()
    decisions.approve(action, approver, 1)
    drain()

    assert fresh(action).status == "completed"


def report(about, action):
    return (
        "From: MAILER-DAEMON@relay.test\nSubject: Undelivered\n"
        'Content-Type: multipart/report; report-type=delivery-status; boundary="b"\n\n'
        "--b\nContent-Type: text/plain\n\nSorry.\n"
        "--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; relay.test\n\n"
        f"Final-Recipient: rfc822; {CUSTOMER}\nAction: {action}\nStatus: 5.1.1\n"
        "Diagnostic-Code: smtp; 550 No such user\n"
        f"\n--b\nContent-Type: text/rfc822-headers\n\nMessage-ID: {about}\n\n--b--\n"
    ).encode()


def test_a_bounce_is_shown_on_its_action_and_a_delay_is_not(answer, mailbox, approver, client_for, api_for, smtp):
    action = decisions.approve(answer(letter()), approver, 1)
    drain()
    sent, route = smtp.to(CUSTOMER)[0]["Message-ID"], f"/actions/{action.public_id}"
    mailbox.receive(report(sent, "delayed"), report("<someone-elses@x>", "failed"))
    check_mail()
    assert api_for(approver).get(route).json()["bounces"] == []

    mailbox.receive(report(sent, "failed"))
    check_mail()

    assert api_for(approver).get(route).json()["bounces"] == [f"{CUSTOMER}: 550 No such user"]
    assert f"{CUSTOMER}: 550 No such user" in text_of(client_for(approver).get(action.get_absolute_url()))
    assert Arrival.objects.get(thread=sent).link == action.get_absolute_url()
    assert (Run.objects.count(), Notice.objects.filter(subject__endswith="bounced").count()) == (1, 1)


def test_mail_that_is_read_again_after_a_restore_may_have_been_answered(mailbox, watch_mailbox, approver, client_for):
    watch_mailbox(answering())
    mailbox.receive(letter())
    aftermath.secure("")
    approver.refresh_from_db()
    check_mail()

    assert "may already have been sent" in text_of(client_for(approver).get(Action.objects.get().get_absolute_url()))
