"""SMTP, one phase at a time.

A dropped line raises the same exception before the message and after it. Only the phase tells "provably not sent"
from "the server may have it", so this never calls `sendmail`, which hides the phase.
"""

import re
import smtplib
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.mail.addresses import THIS_MACHINE, wire_address, wire_domain
from workflows.mail.message import Mail, Outcome, Receipt
from workflows.mail.oauth import Grant
from workflows.support import tls
from workflows.support.redaction import redact, storable
from workflows.support.refusals import Invalid

TIMEOUT_SECONDS = 20.0
# Servers scan a message before they answer for it, and giving up here means asking a person what happened.
FINAL_REPLY_SECONDS = 60.0
GOODBYE_SECONDS = 2.0
PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}
CLOSING = 421
FULL_NAME = re.compile(r"([a-z0-9-]+\.)+(?!localhost$)[a-z][a-z0-9-]*", re.IGNORECASE)


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    implicit_tls: bool
    starttls: bool
    username: str
    password: str = field(repr=False)
    grant: Grant | None = None

    @classmethod
    def parse(cls, url: str) -> "Server":
        try:
            parts = urlsplit(url)
            host, port, usual_port = parts.hostname, parts.port, PORTS[parts.scheme]
        except (ValueError, KeyError):
            host = None
        if not host:
            raise Invalid(
                _("EMAIL_URL should look like smtp://host:25, smtp+tls://user:password@host:587 or smtps://host:465.")
            )
        username, password = unquote(parts.username or ""), unquote(parts.password or "")
        if not (username + password).isascii():
            raise Invalid(_("The user name and password in EMAIL_URL must be ASCII. Choose another password."))
        try:
            grant = Grant(*settings.EMAIL_OAUTH) if any(settings.EMAIL_OAUTH) else None
        except Invalid as error:
            raise Invalid(f"EMAIL_OAUTH_…: {error}") from None
        if grant and not username:
            raise Invalid(_("With OAuth, EMAIL_URL needs the mailbox's address as its user name."))
        # A password never crosses a network in the clear.
        exposed = parts.scheme == "smtp" and bool(parts.username) and host not in THIS_MACHINE
        return cls(
            host,
            port or usual_port,
            implicit_tls=parts.scheme == "smtps",
            starttls=parts.scheme == "smtp+tls" or exposed,
            username=username,
            password=password,
            grant=grant,
        )


def deliver(server: Server, mail: Mail, before_data: Callable[[], object]) -> Receipt:
    content = mail.encode()
    with _hanging_up() as opened:
        refusals: dict[str, tuple[int, bytes]] = {}
        try:
            line = _begin(server, mail.return_path, opened)
            for address in mail.recipients:
                code, text = line.rcpt(wire_address(address))
                if code == CLOSING:
                    raise smtplib.SMTPResponseException(code, text)
                if code not in (250, 251):
                    refusals[address] = (code, text)
        except (OSError, UnicodeError) as error:
            return _failed_early(error, {})

        refused = {address: _reply(*reply) for address, reply in refusals.items()}
        accepted = [address for address in mail.recipients if address not in refused]
        deferred = [address for address, (code, _text) in refusals.items() if code < 500]
        if not accepted:
            detail = _("The mail server refused every recipient.")
            return Receipt(Outcome.NOT_SENT if deferred else Outcome.REFUSED, [], refused, detail, deferred=deferred)
        if before_data() is False:
            return Receipt(Outcome.NOT_SENT, detail=_("Sending was stopped before the message left."))
        try:
            _expect(line.docmd("DATA"), 354)
        except OSError as error:
            return replace(_failed_early(error, refused), deferred=deferred)
        return replace(_hand_over(line, content, accepted, refused), deferred=deferred)


def check(server: Server, return_path: str) -> None:
    """Connect, sign in and name the sender, sending nothing. Raises `Invalid` with the reason."""
    with _hanging_up() as opened:
        try:
            _begin(server, return_path, opened)
        except (OSError, UnicodeError) as error:
            raise Invalid(_failed_early(error, {}).detail) from error


@contextmanager
def _hanging_up() -> Iterator[list[smtplib.SMTP]]:
    opened: list[smtplib.SMTP] = []
    try:
        yield opened
    finally:
        for line in opened:
            # The outcome is settled by now; a failed goodbye must not change it.
            with suppress(OSError):
                if line.sock:
                    line.sock.settimeout(GOODBYE_SECONDS)
                    line.quit()
            line.close()


def _own_name(return_path: str) -> str:
    """What to greet the server as. Relays refuse a loopback address, and looking this machine up can take seconds."""
    machine = wire_domain(socket.gethostname())
    names = [wire_domain(urlsplit(settings.COUNTERSIGN_URL).hostname or ""), return_path.rpartition("@")[2], machine]
    return next(filter(FULL_NAME.fullmatch, names), machine or "localhost")


def _begin(server: Server, return_path: str, opened: list[smtplib.SMTP]) -> smtplib.SMTP:
    # Left to itself smtplib would verify no certificate.
    name = _own_name(return_path)
    line: smtplib.SMTP
    if server.implicit_tls:
        line = smtplib.SMTP_SSL(server.host, server.port, name, timeout=TIMEOUT_SECONDS, context=tls.for_mail())
    else:
        line = smtplib.SMTP(server.host, server.port, name, timeout=TIMEOUT_SECONDS)
    opened.append(line)
    if server.starttls:
        line.starttls(context=tls.for_mail())
    line.ehlo_or_helo_if_needed()
    if server.grant:
        _sign_in_by_token(line, server.username, server.grant)
    elif server.username:
        line.login(server.username, server.password)
    _expect(line.mail(return_path), 250)
    return line


def _sign_in_by_token(line: smtplib.SMTP, username: str, grant: Grant) -> None:
    proof = f"user={username}\x01auth=Bearer {grant.token()}\x01\x01"
    try:
        # A refusal first comes as a challenge, which takes an empty answer.
        line.auth("XOAUTH2", lambda challenge=None: "" if challenge else proof)
    except smtplib.SMTPAuthenticationError:
        grant.forget()
        raise


def _hand_over(line: smtplib.SMTP, content: bytes, accepted: list[str], refused: dict[str, str]) -> Receipt:
    try:
        if line.sock:
            line.sock.settimeout(FINAL_REPLY_SECONDS)
        # A line holding only a dot would end the message, and the rest would be read as commands.
        line.send(re.sub(rb"(?m)^\.", b"..", content) + b".\r\n")
        code, text = line.getreply()
    except OSError as error:
        code, reply = 0, _quoted(error)
    else:
        reply = _reply(code, text)
    if code == 250:
        return Receipt(Outcome.SENT, accepted, refused, reply)
    if 400 <= code < 600:
        return _failed_early(smtplib.SMTPResponseException(code, text), refused)
    detail = _("The mail server got the message but did not confirm it: %(reason)s") % {"reason": reply}
    return Receipt(Outcome.UNKNOWN, refused=refused, detail=detail)


def _expect(reply: tuple[int, bytes], code: int) -> None:
    if reply[0] != code:
        raise smtplib.SMTPResponseException(*reply)


def _failed_early(error: Exception, refused: dict[str, str]) -> Receipt:
    if isinstance(error, smtplib.SMTPResponseException):
        detail = _("The mail server answered: %(reply)s") % {"reply": _reply(error.smtp_code, error.smtp_error)}
        # Only this reply could repeat the password. Others repeat users' text, and masking would confirm a guess.
        detail = redact(detail) if isinstance(error, smtplib.SMTPAuthenticationError) else detail
        return Receipt(Outcome.REFUSED if error.smtp_code >= 500 else Outcome.NOT_SENT, refused=refused, detail=detail)
    detail = _("The connection to the mail server failed: %(reason)s") % {"reason": _quoted(error)}
    return Receipt(Outcome.NOT_SENT, refused=refused, detail=detail)


def _reply(code: int, text: bytes | str) -> str:
    return _quoted(f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}")


def _quoted(said: object) -> str:
    return storable(str(said))[:500]
