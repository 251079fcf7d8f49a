"""One run for each message, whatever happens to the mailbox or to whoever reads it."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from pydantic import BaseModel, Field

from project.backups.retention import prune
from project.triggers import roster
from tests.support.imap import CUSTOMER, SECRET, check_mail, letter
from workflows import File, Invalid, Step, Workflow
from workflows.definitions import registry
from workflows.mail.oauth import Grant
from workflows.models import Run
from workflows.notices.models import Notice
from workflows.testing import advance
from workflows.triggers import arrivals
from workflows.triggers.mailboxes import checks, imap
from workflows.triggers.models import Arrival, Trigger

noted = Workflow("noted", [Step("note", lambda state: None)])


def subjects():
    return [run.input["subject"] for run in Run.objects.order_by("pk")]


def test_each_new_message_starts_one_run_and_the_mailbox_is_left_as_it_was(mailbox, watch_mailbox, requester):
    mailbox.receive(letter(subject="Before"))
    watch_mailbox(noted)
    message = letter("你好", "訂單", Cc="Lin <lin@customer.test>", Reply_To="mei@home.test", References="<a@x> <b@x>")
    message.add_attachment(b"%PDF-\x00\xff", maintype="application", subtype="pdf", filename="發票.pdf")
    mailbox.receive(message)

    check_mail()
    check_mail()

    [run] = Run.objects.all()
    assert (run.requester, run.status, run.reference) == (requester, "completed", "訂單")
    assert run.input == {
        "sender": CUSTOMER,
        "reply_to": "mei@home.test",
        "to": ["support@shop.test"],
        "cc": ["lin@customer.test"],
        "subject": "訂單",
        "text": "你好",
        "message_id": message["Message-ID"],
        "references": ["<a@x>", "<b@x>"],
        "attachments": [File("發票.pdf", b"%PDF-\x00\xff")],
        "sender_verified": False,
    }
    assert run.input["attachments"][0].read() == b"%PDF-\x00\xff"
    assert mailbox.flags() == [set(), set()]


def test_a_renumbered_mailbox_starts_only_what_is_new(mailbox, watch_mailbox):
    mailbox.receive(letter(subject="Before"))
    watch_mailbox(noted)
    mailbox.receive(letter(subject="Read"), letter("No id", subject="Read", Message_ID=None))
    check_mail()
    prune(0)
    mailbox.receive(letter(subject="Unread"))
    mailbox.renumber()
    mailbox.receive(letter(subject="After"))

    check_mail()

    assert subjects() == ["Unread", "After"]


def test_old_messages_that_have_no_mark_yet_are_told_by_their_dates(mailbox, watch_mailbox):
    mailbox.receive(letter(subject="Before"))
    watch_mailbox(noted).marks.all().delete()
    Trigger.objects.update(noted_to=0, uid_validity=1)
    mailbox.receive(letter(subject="After"), at=datetime.now(UTC) + timedelta(seconds=2))

    check_mail()

    assert subjects() == ["After"]


def test_a_message_is_known_by_what_it_says_and_not_by_its_id_or_its_route(mailbox, watch_mailbox):
    watch_mailbox(noted)
    first, other = (letter(text, Message_ID="<same@x>") for text in ("One", "Two"))
    mailbox.receive(first, b"Received: by another.route\n" + first.as_bytes(), other)

    check_mail()

    assert sorted(run.input["text"] for run in Run.objects.all()) == ["One", "Two"]


def test_a_reader_that_dies_between_two_batches_loses_and_repeats_nothing(mailbox, watch_mailbox, monkeypatch):
    trigger = watch_mailbox(noted)
    mailbox.receive(*(letter(subject=f"{number}") for number in range(5)))
    monkeypatch.setattr(checks, "BATCH", 2)
    save, saves = Arrival.save, iter(range(100))

    def die_at_the_fourth(arrival, **options):
        if next(saves) == 3:
            raise SystemExit
        save(arrival, **options)

    monkeypatch.setattr(Arrival, "save", die_at_the_fourth)
    with pytest.raises(SystemExit):
        checks.check(trigger)
    assert Arrival.objects.count() == 2

    check_mail()

    assert subjects() == list("01234")


@pytest.mark.django_db(transaction=True)
def test_rival_readers_and_schedulers_start_each_run_once(mailbox, watch_mailbox):
    trigger = watch_mailbox(noted)
    mailbox.receive(*(letter(subject=f"{number}") for number in range(8)))

    def rival():
        checks.check(Trigger.objects.get(pk=trigger.pk))
        arrivals.start_queued()
        connection.close()

    rivals = [threading.Thread(target=rival) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, rivals))

    assert subjects() == list("01234567")


def test_a_flood_waits_its_turn_under_the_hourly_cap(mailbox, watch_mailbox):
    trigger = watch_mailbox(noted, hourly_cap=2, every=3000)
    mailbox.receive(*(letter(subject=f"{number}") for number in range(5)))

    for started in ("01", "0123", "01234"):
        advance(timedelta(minutes=61) if started != "01" else 1)
        assert (subjects(), trigger.queued.count()) == (list(started), 5 - len(started))


MACHINES = [
    ({"Auto_Submitted": "auto-replied"}, "automatically"),
    ({"Return_Path": "<>"}, "automatically"),
    ({"List_Unsubscribe": "<mailto:off@list.test>"}, "mailing list"),
    ({"Precedence": "Bulk"}, "mailing list"),
    ({"Message_ID": f"<{'a' * 32}@countersign>"}, "Countersign sent it"),
    ({"sender": "Countersign <countersign@localhost>"}, "our own address"),
    ({"X_Mailer": "Countersign"}, "Countersign sent it"),
    ({"sender": None}, "no sender"),
]


def test_what_starts_nothing_is_listed_with_its_reason_and_blocks_nothing(mailbox, watch_mailbox, monkeypatch):
    watch_mailbox(noted)
    monkeypatch.setattr(checks, "MOST_BYTES", 2_000_000)
    nested = b"".join(b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n" % (n, n) for n in range(3000))
    mailbox.receive(
        *(letter(**headers) for headers, _why in MACHINES),
        letter("x" * 70 + "\n" * 2_000_000, "Huge"),
        b"From: a@b.test\nSubject: Deep\n" + nested,
        letter(subject="Human", Auto_Submitted="no"),
    )

    check_mail()

    assert subjects() == ["Human"]
    skipped = list(Arrival.objects.filter(outcome="skipped").order_by("pk"))
    reasons = [*(why for _headers, why in MACHINES), "limit of 2 MB", "could not be read"]
    assert [why in arrival.detail for arrival, why in zip(skipped, reasons, strict=True)] == [True] * len(reasons)
    assert [(each.sender, each.subject) for each in skipped[-2:]] == [(CUSTOMER, "Huge"), ("a@b.test", "Deep")]


def test_a_message_that_the_server_keeps_withholding_is_passed_over(mailbox, watch_mailbox, monkeypatch):
    watch_mailbox(noted)
    mailbox.receive(letter(subject="Damaged"), letter(subject="Fine"))
    bodies = imap.Folder.bodies

    def withholding(folder, uids):
        if 1 in uids:
            raise ConnectionResetError("Damaged on disk")
        return bodies(folder, uids)

    monkeypatch.setattr(imap.Folder, "bodies", withholding)
    for _ in range(checks.PATIENCE):
        check_mail()
    assert not Arrival.objects.exists()
    check_mail()

    assert subjects() == ["Fine"]
    assert "Damaged on disk" in Arrival.objects.get(outcome="skipped", subject="Damaged").detail


def test_mail_waits_while_its_owner_is_switched_off_or_the_trigger_is_paused(mailbox, watch_mailbox, requester):
    trigger = watch_mailbox(noted)
    roster.set_paused(None, trigger, True)
    mailbox.receive(letter())
    check_mail()
    assert not Arrival.objects.exists()

    roster.set_paused(None, trigger, False)
    type(requester).objects.update(is_active=False)
    check_mail()
    check_mail()
    assert (subjects(), trigger.queued.count()) == ([], 1)
    assert "switched off" in Trigger.objects.get().error

    type(requester).objects.update(is_active=True)
    check_mail()
    assert subjects() == ["My order"]


class Short(BaseModel):
    subject: str = Field(max_length=10)


def test_a_message_that_the_workflow_refuses_is_kept_for_another_try(mailbox, watch_mailbox):
    trigger = watch_mailbox(Workflow("picky", [Step("note", lambda state: None)], input=Short))
    mailbox.receive(letter(subject="Far too long a subject"), letter(subject="Short"))
    check_mail()
    assert subjects() == ["Short"]
    assert "subject" in Arrival.objects.get(outcome="failed").detail

    roster.change(None, trigger, workflow=registry.add(noted, replace=True).name)
    roster.queue_again(None, trigger)
    check_mail()
    assert subjects() == ["Short", "Far too long a subject"]


def test_a_lasting_failure_is_shown_told_once_and_never_repeats_the_password(mailbox, watch_mailbox):
    trigger = watch_mailbox(noted)
    assert SECRET not in str(list(Trigger.objects.values()))
    Trigger.objects.update(secret=imap.Account.parse(mailbox.url, password="changed-since").encrypt())
    mailbox.receive(letter())

    for _ in range(4):
        check_mail()
    trigger.refresh_from_db()
    assert trigger.is_failing
    assert "refused the sign-in" in trigger.error
    assert "changed-since" not in trigger.error
    assert Notice.objects.filter(subject__contains="needs attention").count() == 1

    roster.change(None, trigger, {"password": SECRET})
    advance(1)
    assert subjects() == ["My order"]
    assert not Trigger.objects.get().is_failing


@pytest.mark.parametrize("scheme", ["imaps", "imap+tls"])
def test_a_certificate_must_be_trusted(mailbox, watch_mailbox, monkeypatch, scheme):
    url = mailbox.tls_url if scheme == "imaps" else mailbox.url.replace("imap:", "imap+tls:")
    with pytest.raises(Invalid, match="CERTIFICATE_VERIFY_FAILED"):
        watch_mailbox(noted, url)

    monkeypatch.setenv("SSL_CERT_FILE", str(mailbox.server.trusted))
    watch_mailbox(noted, url)
    mailbox.receive(letter())
    check_mail()
    assert subjects() == ["My order"]


@pytest.mark.parametrize(
    ("refresh_token", "asked"), [("consent", b"grant_type=refresh_token"), ("", b"outlook.office365.com%2F.default")]
)
def test_oauth_opens_the_mailbox_and_a_refused_token_is_not_used_again(mailbox, token_service, refresh_token, asked):
    grant = Grant(token_service.url, "app", "app-secret", refresh_token)
    account = imap.Account.decrypt(imap.Account.parse(mailbox.url.replace(f":{SECRET}", ""), grant=grant).encrypt())
    token_service.tokens = ["revoked", SECRET]

    with pytest.raises(Invalid, match="refused the sign-in"), imap.opened(account):
        pass
    for _ in range(2):
        with imap.opened(account) as folder:
            assert folder.last_uid == 0

    assert [asked in body for body in token_service.bodies] == [True, True]


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("imap://me:hunter2@mail.example.com/INBOX", "only for this machine"),
        ("imaps://me:hun/ter2@mail.example.com/INBOX", "Percent-encode"),
        ("imaps://me:hunter#2@mail.example.com", "Percent-encode"),
        ("pop3://me:hunter2@mail.example.com:110", "looks like"),
        ("imaps://me@mail.example.com", "needs a password"),
        ("imaps://me:hunter%0D%0A2@mail.example.com", "line break"),
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(url, problem):
    with pytest.raises(Invalid, match=problem) as refusal:
        imap.Account.parse(url)
    assert "hun" not in str(refusal.value)


def test_a_folder_that_is_not_there_is_named(mailbox, watch_mailbox):
    with pytest.raises(Invalid, match=r"folder could not be read.*Nowhere"):
        watch_mailbox(noted, mailbox.url.replace("INBOX", "Nowhere"))
    assert not Trigger.objects.exists()
