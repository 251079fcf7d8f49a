import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse

from workflows.mail import mailer
from workflows.mail.mailer import Mail
from workflows.mail.outbox import SavedMail
from workflows.notices.models import Notice
from workflows.notices.sender import RETRY_SECONDS, SEND_NOTICE, notify
from workflows.support import clock
from workflows.testing import advance, drain


def outbox(client):
    return client.get(reverse("outbox")).text


def test_without_a_server_mail_is_saved_once_for_its_readers(requester, outsider, admin, client_for):
    letter = Mail(to=[outsider.email], subject="<b>Figures</b>", body="Down 12%", message_id=mailer.message_id("a"))

    receipts = [mailer.send(letter, readers=[requester]) for _ in range(2)]

    assert all(receipt.saved for receipt in receipts)
    assert SavedMail.objects.count() == 1
    assert "saved, not sent" in outbox(client_for(requester))
    assert "&lt;b&gt;Figures" in outbox(client_for(requester))
    assert "Down 12%" in outbox(client_for(admin))
    assert "Down 12%" not in outbox(client_for(outsider))


def test_a_saved_notice_is_its_owners_alone(requester, admin, auditor, client_for):
    notify(requester, "Brief", "See the dentist")
    drain()

    assert ["dentist" in outbox(client_for(user)) for user in (requester, admin, auditor)] == [True, False, False]


def test_one_key_is_one_notice_for_each_person(requester, approver, smtp):
    for user in (requester, requester, approver):
        notify(user, "Two\nlines", "**Hello**\x00", key="same", markdown=True)
    drain()

    assert [message.recipients for message in smtp.messages] == [[requester.email], [approver.email]]
    assert smtp.messages[0]["Subject"] == "Two lines"
    assert "<strong>Hello</strong>" in smtp.messages[0].get_body(("html",)).get_content()


def test_a_busy_server_is_tried_again_later(requester, smtp):
    smtp.fail("body", "451 Busy")
    notify(requester, "Brief", "Hello")
    drain()
    assert smtp.messages == []

    advance(timedelta(seconds=RETRY_SECONDS[0]))
    drain()
    assert len(smtp.messages) == 1


def test_a_notice_that_may_have_left_is_not_sent_again(requester, smtp):
    smtp.fail("kept", "drop")
    notify(requester, "Brief", "Hello")
    drain()
    advance(timedelta(days=1))
    drain()

    assert (len(smtp.messages), Notice.objects.get().status) == (1, "unknown")


@pytest.mark.parametrize(
    ("trouble", "words"), [("refused", "550"), ("down", "connection"), ("none", "no email address")]
)
def test_an_undeliverable_notice_ends_in_the_outbox_with_the_reason(requester, smtp, client_for, trouble, words):
    smtp.refuse(requester.email)
    if trouble == "down":
        smtp.stop()
    if trouble == "none":
        requester.email = ""
        requester.save()
    notify(requester, "Brief", "See the dentist")
    for seconds in (0, *RETRY_SECONDS):
        advance(timedelta(seconds=seconds))
        drain()

    page = outbox(client_for(requester))
    assert "dentist" in page
    assert words in page


@pytest.mark.django_db(transaction=True)
def test_a_silent_server_holds_one_thread_and_a_lost_lease_sends_nothing(requester, approver, smtp):
    def work():
        SEND_NOTICE.run(0)
        connection.close()

    smtp.fail("rcpt", "hang")
    Notice.objects.bulk_create(Notice(user=user, key="k", subject="Hi", body="Hi") for user in (requester, approver))
    stuck = threading.Thread(target=work)
    stuck.start()
    assert smtp.hanging.wait(10)

    SEND_NOTICE.run(0)
    assert smtp.messages == []

    # Another machine takes the first notice over.
    Notice.objects.filter(user=requester).update(tries=2, lease_until=clock.now() + timedelta(minutes=1))
    smtp.release()
    stuck.join(10)
    assert [message.recipients for message in smtp.messages] == [[approver.email]]
