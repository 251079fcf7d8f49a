import base64

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from approvals.models import Action
from approvals.policy import switches
from approvals.review import decisions
from tests.support.approvals import LETTER, OPS, fresh, text_of
from workflows import Invalid
from workflows.files.store import FilePart
from workflows.testing import drain

PAGE = b"<html><script>alert(1)</script>\r\n.\r\n\xff"


def given(name="發票 №1.html", data=PAGE):
    return {"name": name, "content": base64.b64encode(data).decode()}


def attached(message):
    return [(part.get_filename(), part.get_payload(decode=True)) for part in message.iter_attachments()]


def test_a_file_goes_from_the_api_to_the_recipient_byte_for_byte(requester, approver, api_for, smtp, no_workers):
    large = bytes(range(256)) * 12_000
    payload = {**LETTER, "attachments": [given(), given("a.eml", large)]}
    action = api_for(requester).post("/actions", {"kind": "email", "payload": payload}).json()
    first = action["payload"]["attachments"][0]
    assert api_for(approver).get(f"/actions/{action['id']}/files/{first['digest']}").json() == given()

    edited = {**action["payload"], "body": "Attached."}
    assert (
        api_for(approver).post(f"/actions/{action['id']}/approve", {"version": 1, "payload": edited}).status_code == 200
    )
    drain()

    assert attached(smtp.to(OPS)[0]) == [("發票 №1.html", PAGE), ("a.eml", large)]
    assert len(Action.objects.get().current.payload_json) < 1000


def test_altered_bytes_are_never_sent(propose, approver, smtp):
    action = propose(attachments=[given()])
    decisions.approve(action, approver, 1)
    FilePart.objects.update(data=PAGE.upper())
    drain()

    assert (fresh(action).status, smtp.to(OPS)) == ("failed", [])
    assert "has been altered" in fresh(action).reason


@pytest.mark.parametrize(
    ("attachments", "problem"),
    [
        ([{"name": "a", "content": "not base64!"}], "not base64"),
        ([{"name": "a"}], "content"),
        (["/etc/passwd"], "content"),
        ([{"name": "a", "size": 1, "digest": "0" * 64}], "no longer stored"),
        ([given("a", bytes(10_000_001)), given("b", bytes(10_000_001))], "may come to 20 MB"),
    ],
    ids=range(5),
)
def test_a_bad_attachment_is_refused(propose, attachments, problem):
    with pytest.raises(Invalid, match=problem):
        propose(attachments=attachments)
    assert not FilePart.objects.exists()


def test_a_reviewer_opens_removes_and_adds_files(propose, approver, outsider, client_for, smtp):
    action, client = propose(attachments=[given(), given("keep.txt", b"kept")]), client_for(approver)
    link = f"{action.get_absolute_url()}files/{action.current.payload['attachments'][0]['digest']}/"
    assert link in text_of(client.get(action.get_absolute_url()))
    opened = client.get(link)
    assert (opened.content, opened["Content-Type"]) == (PAGE, "application/octet-stream")
    assert opened["Content-Disposition"].startswith("attachment")
    assert (opened["X-Content-Type-Options"], opened["Content-Security-Policy"][:7]) == ("nosniff", "sandbox")
    assert client_for(outsider).get(link).status_code == 403

    assert f'value="{OPS}"' in client.get(f"{action.get_absolute_url()}edit/").text
    files = {"payload-attachments-remove": "0", "payload-attachments": SimpleUploadedFile("new.txt", b"new")}
    client.post(f"{action.get_absolute_url()}edit/", {"version": 1, "decision": "approve", **files})
    drain()

    assert attached(smtp.to(OPS)[0]) == [("keep.txt", b"kept"), ("new.txt", b"new")]
    assert client.get(link).status_code == 200


def test_the_outbox_keeps_the_files(propose, approver, requester, outsider, client_for):
    decisions.approve(propose(attachments=[given()]), approver, 1)
    drain()

    link = client_for(requester).get("/outbox/").text.partition('<li><a href="/outbox/')[2].partition('"')[0]
    assert client_for(requester).get(f"/outbox/{link}").content == PAGE
    assert client_for(outsider).get(f"/outbox/{link}").status_code == 404


def test_a_sender_must_be_allowed_when_it_is_proposed_and_when_it_is_sent(propose, admin, approver, client_for, smtp):
    with pytest.raises(Invalid, match="not an allowed sender"):
        propose(sender="help@shop.test")
    assert client_for(admin).post("/policy/switch/", {"senders": "help"}).status_code == 422
    client_for(admin).post("/policy/switch/", {"senders": '"Shop, Help" <help@shop.test>, sales@shop.test'})

    decisions.approve(propose(sender="The Boss <HELP@shop.test>"), approver, 1)
    withdrawn = decisions.approve(propose(sender="sales@shop.test"), approver, 1)
    switches.set_senders(admin, ['"Shop, Help" <help@shop.test>'])
    drain()

    [message] = smtp.to(OPS)
    assert (message["From"], message.return_path) == ('"Shop, Help" <help@shop.test>', "help@shop.test")
    assert fresh(withdrawn).status == "failed"


@pytest.mark.parametrize("field", [{"in_reply_to": "<a@b>\r\nBcc: c@d.test"}, {"references": ["<a b>"]}])
def test_a_thread_cannot_carry_a_header(propose, field):
    with pytest.raises(Invalid, match="Message-ID"):
        propose(**field)
