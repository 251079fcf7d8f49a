import base64
import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from tests.support.smtp import Smtp
from workflows.mail import mailer
from workflows.mail import smtp as client
from workflows.mail.mailer import Mail, Outcome
from workflows.support.refusals import Invalid

ANN, BO, CY = THREE = ["ann@example.com", "bo@example.com", "cy@example.com"]


def letter(**changes):
    return Mail(**{"to": [ANN], "subject": "Today", "body": "Hello", "message_id": mailer.message_id("one"), **changes})


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("今日簡報：" + "臺北市午後有雨，" * 20, "請記得帶傘。\n第二行 🌂"),
        ("=?utf-8?q?Hi=0D=0ABcc:_eve@example.com?=", "one\n.\nMAIL FROM:<eve@example.com>\n..two"),
        ("x" * 1200, "y" * 5000),
        ("A long and ordinary subject " * 5 + "ends", "From here\n\n  indented  "),
    ],
    ids=["chinese", "looks like protocol", "long words", "long subject"],
)
def test_what_arrives_is_what_was_written(smtp, subject, body):
    receipt = mailer.send(letter(subject=subject, body=body, cc=[BO, ANN], sender="簽核 <desk@example.com>"))

    [message] = smtp.messages
    assert (receipt.outcome, receipt.accepted, receipt.saved) == (Outcome.SENT, [ANN, BO], False)
    assert (message["Subject"], message.text, message.recipients) == (subject, body, [ANN, BO])
    assert (message["From"], message.return_path) == ("簽核 <desk@example.com>", "desk@example.com")
    assert (message["Message-ID"], message["Bcc"]) == (mailer.message_id("one"), None)


@pytest.mark.parametrize("field", ["subject", "sender", "reply_to", "message_id", "to", "cc"])
@pytest.mark.parametrize("gap", ["\r\n", "\n", "\r", "\u2028", "\x00", "\ud800"], ids=ascii)
def test_no_header_can_hold_a_second_one(db, field, gap):
    value = f"ann@example.com{gap}Bcc: eve@example.com"
    bad = letter(**{field: [value] if field in ("to", "cc") else value})

    assert mailer.send(bad).outcome == Outcome.REFUSED
    assert not mailer.is_saved(mailer.message_id("one"))


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("台灣.example", "xn--kpry57d.example"),
        ("straße.example", "xn--strae-oqa.example"),
        ("Bücher。example", "xn--bcher-kva.example"),
        ("old_host.Example", "old_host.Example"),
    ],
)
def test_an_international_domain_is_encoded_as_idna_2008(smtp, typed, sent):
    assert mailer.send(letter(to=[f"ann@{typed}"])).accepted == [f"ann@{typed}"]
    assert smtp.messages[0].recipients == [f"ann@{sent}"]


@pytest.mark.parametrize(
    ("site", "sender", "name"),
    [
        ("https://desk.example.com", "ops@example.org", "desk.example.com"),
        ("http://127.0.0.1:8000", "Ops <ops@example.org>", "example.org"),
        ("http://desk.localhost", "ops@example.org", "example.org"),
        ("http://[::1]:8000", "countersign@localhost", "this-machine"),
    ],
)
def test_the_server_is_greeted_with_a_real_name(smtp, settings, monkeypatch, site, sender, name):
    monkeypatch.setattr("socket.gethostname", lambda: "this-machine")
    settings.COUNTERSIGN_URL = site

    mailer.send(letter(sender=sender))

    assert smtp.messages[0].greeting == name


@pytest.mark.parametrize(
    ("sender", "name"),
    [
        ("ops@example.com", ""),
        ("Acme, Inc. <ops@example.com>", "Acme, Inc."),
        ('"Acme, Inc." <ops@example.com>', "Acme, Inc."),
        ("ops@example.com (Acme)", "Acme"),
    ],
)
def test_a_sender_may_be_written_in_the_usual_ways(smtp, settings, sender, name):
    settings.EMAIL_FROM = sender
    mailer.check_settings()

    mailer.send(letter())

    [written] = smtp.messages[0]["From"].addresses
    assert (written.display_name, written.addr_spec) == (name, "ops@example.com")


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        *(("EMAIL_FROM", value) for value in ("Acme", "Acme ops@example.com", "a@example.com, b@example.com")),
        *(("EMAIL_FROM", value) for value in ("Acme <ops>", "營運@example.com", "A\nB <ops@example.com>")),
        ("EMAIL_FROM", "Acme <ops@example.com"),
        ("EMAIL_URL", "smtps://me:pässword@127.0.0.1"),
        ("EMAIL_URL", "smtps://me:p%C3%A4ssword@127.0.0.1"),
    ],
)
def test_a_setting_that_would_fail_every_email_is_named(settings, setting, value):
    setattr(settings, setting, value)

    with pytest.raises(Invalid, match=setting):
        mailer.check_settings()


def test_the_check_finds_a_sender_that_the_server_refuses(smtp):
    mailer.check()
    smtp.fail("mail", "550 Not your address")

    with pytest.raises(Invalid, match="550 Not your address"):
        mailer.check()
    assert smtp.messages == []


@pytest.mark.parametrize(
    ("phase", "how", "outcome", "copies"),
    [
        ("mail", "451 Busy", Outcome.NOT_SENT, 0),
        ("mail", "550 Not you", Outcome.REFUSED, 0),
        ("mail", "hang", Outcome.NOT_SENT, 0),
        ("rcpt", "450 Greylisted", Outcome.NOT_SENT, 0),
        ("rcpt", "421 Closing", Outcome.NOT_SENT, 0),
        ("rcpt", "550 No such user", Outcome.REFUSED, 0),
        ("rcpt", "drop", Outcome.NOT_SENT, 0),
        ("data", "drop", Outcome.NOT_SENT, 0),
        ("data", "554 No", Outcome.REFUSED, 0),
        ("body", "452 Disk full", Outcome.NOT_SENT, 0),
        ("body", "550 Spam", Outcome.REFUSED, 0),
        ("body", "drop", Outcome.UNKNOWN, 0),
        ("kept", "drop", Outcome.UNKNOWN, 1),
        ("kept", "hang", Outcome.UNKNOWN, 1),
        ("kept", "garbled", Outcome.UNKNOWN, 1),
        ("quit", "drop", Outcome.SENT, 1),
    ],
)
def test_each_fault_has_its_own_outcome(smtp, monkeypatch, phase, how, outcome, copies):
    if how == "hang":
        monkeypatch.setattr(client, "TIMEOUT_SECONDS" if phase == "mail" else "FINAL_REPLY_SECONDS", 0.4)
    smtp.fail(phase, how)

    assert (mailer.send(letter()).outcome, len(smtp.messages)) == (outcome, copies)


def test_a_refused_connection_is_provably_not_sent(smtp):
    smtp.stop()

    assert mailer.send(letter()).outcome == Outcome.NOT_SENT
    with pytest.raises(Invalid, match="connection"):
        mailer.check()


def test_the_receipt_names_who_was_refused(smtp):
    smtp.refuse(BO)

    receipt = mailer.send(letter(to=THREE))

    assert (receipt.outcome, receipt.accepted, receipt.refused) == (Outcome.SENT, [ANN, CY], {BO: "550 No such user"})
    assert smtp.messages[0].recipients == [ANN, CY]


def test_the_hook_can_stop_the_message(smtp):
    def lost_lease():
        raise TimeoutError

    assert mailer.send(letter(), before_data=lambda: False).outcome == Outcome.NOT_SENT
    with pytest.raises(TimeoutError):
        mailer.send(letter(), before_data=lost_lease)
    assert smtp.messages == []


@pytest.mark.parametrize("scheme", ["smtps", "smtp+tls"])
def test_tls_is_verified_before_the_password_is_given(scheme, settings, monkeypatch, tmp_path, request):
    authority, context, logins = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def authenticator(server, session, envelope, mechanism, login):
        logins.append(login.password)
        return AuthResult(success=True)

    tls = {"ssl_context": context, "auth_require_tls": False} if scheme == "smtps" else {"tls_context": context}
    server = Smtp(authenticator=authenticator, **tls).start()
    request.addfinalizer(server.stop)
    settings.EMAIL_URL = f"{scheme}://me:p%40ss@127.0.0.1:{server.port}"

    assert "CERTIFICATE_VERIFY_FAILED" in mailer.send(letter()).detail
    assert logins == []

    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert mailer.send(letter()).outcome == Outcome.SENT
    assert logins == [b"p@ss"]


def test_oauth_signs_in_with_a_token_and_asks_anew_once_it_is_refused(settings, token_service, request):
    class WithTokens(Smtp):
        async def auth_XOAUTH2(self, server, arguments):
            is_good = base64.b64decode(arguments[1]) == b"user=me@shop.test\x01auth=Bearer good\x01\x01"
            return AuthResult(success=is_good, handled=False)

    server = WithTokens(auth_require_tls=False).start()
    request.addfinalizer(server.stop)
    settings.EMAIL_URL = server.url.replace("//", "//me%40shop.test@")
    settings.EMAIL_OAUTH = (token_service.url, "app", "the-client-secret", "")

    no_token = mailer.send(letter())
    assert (no_token.outcome, "No OAuth token" in no_token.detail) == (Outcome.NOT_SENT, True)
    assert "the-client-secret" not in no_token.detail
    token_service.tokens = ["revoked", "good"]
    assert [mailer.send(letter()).outcome for _ in range(3)] == [Outcome.REFUSED, Outcome.SENT, Outcome.SENT]


def test_half_of_the_oauth_settings_is_refused_by_their_name(settings):
    settings.EMAIL_URL, settings.EMAIL_OAUTH = "smtp://me@127.0.0.1", ("", "app", "", "")
    with pytest.raises(Invalid, match=r"EMAIL_OAUTH_.*token address"):
        mailer.check_settings()


def test_a_server_without_starttls_gets_nothing_when_it_was_asked_for(smtp, settings):
    settings.EMAIL_URL = smtp.url.replace("smtp:", "smtp+tls:")

    assert (mailer.send(letter()).outcome, smtp.messages) == (Outcome.NOT_SENT, [])


def test_a_password_for_another_machine_needs_starttls():
    assert client.Server.parse("smtp://me:secret@mail.example.com").starttls
    assert not client.Server.parse("smtp://mail.example.com").starttls


@pytest.mark.parametrize("url", ["127.0.0.1:25", "http://127.0.0.1", "smtp://127.0.0.1:port", "smtp://"])
def test_a_malformed_url_says_what_one_looks_like(settings, url):
    settings.EMAIL_URL = url

    assert "EMAIL_URL should look like" in mailer.send(letter()).detail
