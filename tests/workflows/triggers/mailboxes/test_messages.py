"""Mail as programs really write it."""

import base64
import random

import pytest

from tests.support.imap import letter
from workflows.triggers.mailboxes import messages

HEAD = b"From: a@b.test\r\nSubject: Hi\r\n"
CHINESE = "請問我的訂單什麼時候會出貨？謝謝您的協助。"


@pytest.mark.parametrize(
    ("header", "body", "text"),
    [
        (b"text/plain; charset=big5", CHINESE.encode("big5"), CHINESE),
        (b"text/plain; charset=utf-8", CHINESE.encode("big5"), CHINESE),
        (b"text/plain; charset=no-such-thing", "Grüße".encode(), "Grüße"),
        (b"text/plain; charset=base64", b"Hello", "Hello"),
        (b"text/plain", "Grüße".encode(), "Grüße"),
        (b"text/plain; charset=iso-8859-1", "It’s €5".encode("cp1252"), "It’s €5"),
        (b"text/plain; charset=iso-2022-jp", "注文".encode("iso-2022-jp"), "注文"),
        (b"text/plain; charset=gb2312", "朱镕基".encode("gbk"), "朱镕基"),
        (b"text/plain; charset=big5", "恒碁€".encode("cp950"), "恒碁€"),
        (b"text/plain; charset=shift_jis", "①髙橋".encode("cp932"), "①髙橋"),
        (b"text/plain; charset=ks_c_5601-1987", "똠방".encode("cp949"), "똠방"),
        (b"text/plain; charset=windows-874", "สวัสดี".encode("cp874"), "สวัสดี"),
        (b"text/plain; charset=iso-2022-jp", b"\x1b$B-!CmJ8\x1b(B", "\ufffd注文"),
        (b"text/plain; charset=utf-8", CHINESE.encode()[:-1], CHINESE[:-1] + "\ufffd"),
        (b"text/html", b"<html><body><p>One</p></body></html><html><body><p>Two</p></body></html>", "One\n\nTwo"),
        (b"text/plain", b"a\x00b", "ab"),
        (b"multipart/mixed; boundary=never-used", b"Just text", "Just text"),
        (
            b"text/html; charset=utf-8",
            b"<style>p{}</style><script>x()</script><p>Tom &amp; Jo</p><p>Two<br>lines</p><p style='display:none'>No",
            "Tom & Jo\n\nTwo\nlines",
        ),
    ],
)
def test_a_body_is_read_as_its_writer_meant(header, body, text):
    assert messages.read(HEAD + b"Content-Type: " + header + b"\r\n\r\n" + body).text == text


@pytest.mark.parametrize(
    ("written", "subject"),
    [
        (b"=?big5?B?" + base64.b64encode("訂單".encode("big5")) + b"?= 12", "訂單 12"),
        (b"=?utf-8?B?6KiC5Q==?=\r\n =?utf-8?B?lq4=?=", "訂單"),
        ("訂單".encode(), "訂單"),
        (b"=?utf-8?Q?Hi=0D=0ABcc:_x@y.test?=", "Hi Bcc: x@y.test"),
        (b"=?nonsense?Q?Hi?=", "Hi"),
        (b"Long\r\n and folded", "Long and folded"),
    ],
)
def test_a_subject_is_one_line_of_text(written, subject):
    assert messages.read(b"From: a@b.test\r\nSubject: " + written + b"\r\n\r\nHi").subject == subject


def test_a_name_cannot_pass_for_the_address():
    found = messages.read(b'From: "boss@shop.test" <thief@else.test>\r\nTo: =?utf-8?Q?Chen=2C_Mei?= <m@x.test>\r\n\r\n')
    assert (found.sender, found.sender_name, found.to) == ("thief@else.test", "boss@shop.test", ["m@x.test"])


def test_plain_text_is_preferred_unless_it_is_empty_and_a_forwarded_message_is_a_file():
    for plain, text in [("Plain", "Plain"), (" ", "Rich")]:
        message = letter(plain)
        message.add_alternative("<p>Rich</p>", subtype="html")
        message.add_attachment(letter("Inner"))
        found = messages.read(message.as_bytes())
        assert (found.text, [name for name, _data in found.attachments]) == (text, ["message.eml"])
        assert b"Inner" in found.attachments[0][1]


@pytest.mark.parametrize(
    ("written", "people"),
    [
        ("mei@x.test <mei@x.test>", [("mei@x.test", "mei@x.test")]),
        ("boss@shop.test <thief@x.test>", [("boss@shop.test", "thief@x.test")]),
        ('"<boss@shop.test>" (<boss@shop.test>) <thief@x.test>', [("<boss@shop.test>", "thief@x.test")]),
        ("Mei @ Shop [TW] :) <mei@x.test>", [("Mei @ Shop [TW] :)", "mei@x.test")]),
        ('"Mei <mei@x.test>', [('"Mei', "mei@x.test")]),
        ("=?utf-8?Q?Chen,_Mei?= <mei@x.test>", [("Chen, Mei", "mei@x.test")]),
        ("\"Chen, Mei\" <'o'mei@x.test'>; lin@x.test (Lin),", [("Chen, Mei", "o'mei@x.test"), ("Lin", "lin@x.test")]),
        ("Team: a+1@x.test, b@bücher.test;", [("", "a+1@x.test"), ("", "b@bücher.test")]),
        ("undisclosed-recipients:;", []),
    ],
)
def test_the_address_is_what_stands_in_angle_brackets(written, people):
    found = messages.read(f"From: {written}\r\nTo: {written}\r\n\r\nHi".encode())
    assert (found.sender_name, found.sender) == (people[0] if people else ("", ""))
    assert (found.to, found.has_one_sender) == ([address for _name, address in people], len(people) == 1)


def test_of_several_addresses_for_replies_the_senders_own_is_taken():
    for listed, taken in [(b"c@d.test, A@b.test", "A@b.test"), (b"c@d.test, e@f.test", "c@d.test")]:
        assert messages.read(HEAD + b"Reply-To: " + listed + b"\r\n\r\nHi").reply_to == taken


def part(kind, body):
    return f"Content-Type: {kind}\n\n{body}"


def parts(kind, *inner):
    return part(f"multipart/{kind}; boundary={kind}", "".join(f"--{kind}\n{one}\n" for one in inner) + f"--{kind}--")


RICH, INVITATION = part("text/html", "<p>Rich</p>"), part("text/calendar; method=REQUEST", "BEGIN")


@pytest.mark.parametrize(
    ("body", "text", "attachments"),
    [
        (parts("alternative", part("text/plain", ""), RICH, INVITATION), "Rich", [("attachment.ics", b"BEGIN")]),
        (parts("alternative", part("text/plain", "Hi"), RICH, INVITATION), "Hi", [("attachment.ics", b"BEGIN")]),
        (
            parts("alternative", part("text/plain", "Hi"), parts("related", RICH, part("image/png", "PNG"))),
            "Hi",
            [("attachment.png", b"PNG")],
        ),
        (part('application/pdf; name="發票.pdf"', "PDF"), "", [("發票.pdf", b"PDF")]),
        (
            part("message/rfc822\nContent-Transfer-Encoding: base64", "U3ViamVjdDogSGkKCkJvZHk="),
            "",
            [("message.eml", b"Subject: Hi\n\nBody")],
        ),
    ],
)
def test_neither_the_text_nor_a_file_is_lost(body, text, attachments):
    found = messages.read(HEAD + body.encode())
    assert (found.text, found.attachments) == (text, attachments)


OURS = f"<{'a' * 32}@countersign>"
STATUS = (
    "Reporting-MTA: dns; x\n\nFinal-Recipient: rfc822; a@b.test\nAction: delayed\n\n"
    "Final-Recipient: rfc822; mei@x.test\nAction: failed\nDiagnostic-Code: smtp; 550 No\n such user\n"
)
RETURNED = part("message/rfc822", f"Message-ID: {OURS}\n\nSoon.")
REPORT = parts("report", part("text/plain", "Sorry."), part("message/delivery-status", STATUS), RETURNED)


@pytest.mark.parametrize(
    "rest",
    [
        REPORT,
        parts("mixed", REPORT, part("text/plain", "Scanned.")),
        REPORT.replace("message/delivery-status", "message/global-delivery-status").replace("/rfc822", "/global"),
        f"X-Failed-Recipients: mei@x.test\n\nFailed:\n\n  mei@x.test\n    550 No such user\n\nMessage-ID: {OURS}\n",
        f"Subject: failure notice\n\nI've given up.\n\n<mei@x.test>:\n550 No such user\n\nMessage-Id: {OURS}\n",
    ],
)
def test_a_bounce_is_read_in_each_of_its_shapes(rest):
    found = messages.read(f"From: MAILER-DAEMON@relay.test\n{rest}".replace("\n", "\r\n").encode())
    assert (found.returned_id, found.failures) == (OURS, ["mei@x.test: 550 No such user"])


def test_a_bounce_that_a_person_forwards_is_their_message():
    for attached in (part("message/rfc822", REPORT), part("message/delivery-status", STATUS)):
        found = messages.read(HEAD + parts("mixed", part("text/plain", "Why?"), attached).encode())
        assert (found.text, found.is_report, found.failures) == ("Why?", False, [])


PASS = "mx.shop.test; spf=pass; dmarc=pass (p=NONE) header.from=customer.test"


@pytest.mark.parametrize(
    ("results", "provider", "verified"),
    [
        ([PASS], "mx.shop.test", True),
        (["spf=pass; dmarc=pass action=none header.from=customer.test;compauth=pass"], "*", True),
        ([PASS], "", False),
        ([PASS], "mx.other.test", False),
        ([], "*", False),
        ([PASS.replace("dmarc=pass", "dmarc=fail"), PASS], "mx.shop.test", False),
        ([PASS.replace("customer.test", "else.test")], "mx.shop.test", False),
        (["mx.shop.test; spf=fail (a; dmarc=pass header.from=customer.test (b))"], "mx.shop.test", False),
        (['mx.shop.test; spf=pass smtp.mailfrom="a; dmarc=pass header.from=customer.test "@x'], "mx.shop.test", False),
        ([f"{PASS}; dmarc=fail header.from=customer.test"], "mx.shop.test", False),
    ],
)
def test_only_the_providers_own_topmost_pass_verifies_a_sender(results, provider, verified):
    raw = "".join(f"Authentication-Results: {each}\n" for each in results).encode() + letter().as_bytes()
    assert messages.is_verified(messages.read(raw), provider) is verified
    assert not messages.is_verified(messages.read(raw.replace(b"\nTo:", b"\nFrom: b@c.test\nTo:")), provider)


def test_a_damaged_message_is_still_read():
    message, dice = letter(CHINESE, "訂單"), random.Random(14)
    message.add_alternative("<p>Rich</p>", subtype="html")
    message.add_attachment(b"data", maintype="application", subtype="pdf", filename="發票.pdf")
    for _ in range(200):
        raw = bytearray(message.as_bytes())
        for _ in range(dice.randint(1, 8)):
            raw[dice.randrange(len(raw))] = dice.choice(b'\x00\xff\xe8\n=?";:<')
        found = messages.read(bytes(raw))
        for text in (found.subject, found.text, found.sender, found.sender_name, *found.to):
            assert b"\x00" not in text.encode()
