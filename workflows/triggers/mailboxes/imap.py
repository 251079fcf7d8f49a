"""Looking into a mailbox over IMAP. It is opened read-only, so nothing there is marked, moved or deleted."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from imaplib import IMAP4
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from django.utils.translation import gettext as _

from workflows.mail.addresses import THIS_MACHINE
from workflows.mail.oauth import Grant, NoToken
from workflows.support import clock, vault
from workflows.support.refusals import Invalid
from workflows.support.tls import for_mail

PORTS = {"imaps": 993, "imap+tls": 143, "imap": 143}
TIMEOUT_SECONDS = 20
WINDOW = 500
HEADERS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID FROM DATE SUBJECT IN-REPLY-TO REFERENCES)]"


@dataclass(frozen=True)
class Account:
    scheme: str
    host: str
    port: int
    username: str
    folder: str = "INBOX"
    password: str = field(default="", repr=False)
    grant: Grant | None = None

    def __post_init__(self) -> None:
        if self.scheme == "imap" and self.host not in THIS_MACHINE:
            raise Invalid(
                _("Plain imap:// would send the password in the clear, so it is only for this machine. Use imaps://.")
            )
        if not (self.password or self.grant):
            raise Invalid(_("The mailbox needs a password, or OAuth."))
        if not (self.username + self.password + self.folder).isprintable():
            raise Invalid(_("The user name, password and folder cannot hold a line break or a control character."))

    @classmethod
    def parse(cls, url: str, **given: Any) -> Self:
        """`given` replaces what the URL says. A refusal never repeats the URL, which may hold the password."""
        try:
            parts = urlsplit(url.strip())
            found = {
                "scheme": parts.scheme,
                "host": parts.hostname,
                "port": parts.port or PORTS[parts.scheme],
                "username": unquote(parts.username or ""),
                "password": unquote(parts.password or ""),
                "folder": unquote(parts.path).strip("/") or "INBOX",
            } | {name: value for name, value in given.items() if value}
            is_whole = parts.scheme in PORTS and not (parts.query or parts.fragment or "@" in parts.path)
        except (ValueError, KeyError):
            is_whole = False
        if not (is_whole and found["host"] and found["username"]):
            shape = "imaps://user:password@host:993/INBOX"
            raise Invalid(
                _("A mailbox looks like %(shape)s. Percent-encode any punctuation in a password.") % {"shape": shape}
            )
        return cls(**found)  # type: ignore[arg-type]

    @classmethod
    def decrypt(cls, secret: str) -> Self:
        found = json.loads(vault.decrypt(secret))
        return cls(**found | {"grant": found["grant"] and Grant(**found["grant"])})

    def encrypt(self) -> str:
        return vault.encrypt(json.dumps(asdict(self)))

    @property
    def place(self) -> str:
        return f"{self.username} · {self.host}:{self.port}/{self.folder}"


@dataclass(frozen=True)
class Listed:
    uid: int
    size: int
    received_at: datetime
    headers: bytes


class Folder:
    def __init__(self, client: Any, name: str) -> None:
        self.client = client
        found = client.select_folder(name, readonly=True)
        self.uid_validity: int = found[b"UIDVALIDITY"]
        self.last_uid: int = max(client.search(["UID", "*"]), default=0) if found[b"EXISTS"] else 0

    def listed(self, after: int, to: int) -> Iterator[list[Listed]]:
        """Those messages, oldest first, a window at a time, so that a mailbox's size costs no memory."""
        width = WINDOW
        while after < to:
            end = min(after + width, to)
            uids = sorted(uid for uid in self.client.search(["UID", f"{after + 1}:{end}"]) if after < uid <= end)
            if uids:
                found = self.client.fetch(uids[:WINDOW], ["RFC822.SIZE", "INTERNALDATE", HEADERS])
                # One that is missing has been deleted since.
                yield [_listed(uid, found[uid]) for uid in uids[:WINDOW] if b"RFC822.SIZE" in found.get(uid, {})]
            # Numbers may lie far apart.
            after, width = uids[WINDOW - 1] if len(uids) > WINDOW else end, WINDOW if uids else width * 4

    def bodies(self, uids: list[int]) -> dict[int, bytes]:
        """Without any that has been deleted since it was listed."""
        found = self.client.fetch(uids, ["BODY.PEEK[]"]) if uids else {}
        return {uid: found[uid][b"BODY[]"] or b"" for uid in uids if b"BODY[]" in found.get(uid, {})}


def _listed(uid: int, found: dict[bytes, Any]) -> Listed:
    headers = next((value for name, value in found.items() if name.startswith(b"BODY[")), None) or b""
    return Listed(uid, found[b"RFC822.SIZE"], (found.get(b"INTERNALDATE") or clock.now()).astimezone(UTC), headers)


@contextmanager
def opened(account: Account) -> Iterator[Folder]:
    """Any failure to talk to the server, then or later, is raised as `Invalid` with the reason."""
    from imapclient import IMAPClient

    tls, client = None if account.scheme == "imap" else for_mail(), None
    problem = _("The connection to the mail server failed: %(reason)s")
    try:
        is_implicit = account.scheme == "imaps"
        client = IMAPClient(account.host, account.port, ssl=is_implicit, ssl_context=tls, timeout=TIMEOUT_SECONDS)
        client.normalise_times = False
        if account.scheme == "imap+tls":
            client.starttls(tls)
        problem = _("The mail server refused the sign-in: %(reason)s")
        _sign_in(client, account)
        problem = _("The folder could not be read: %(reason)s")
        yield Folder(client, account.folder)
        with suppress(OSError, IMAP4.error):
            client.logout()
    except NoToken as error:
        raise Invalid(str(error)) from None
    except (OSError, IMAP4.error, UnicodeError) as error:
        problem = (
            problem if isinstance(error, IMAP4.error) else _("The connection to the mail server failed: %(reason)s")
        )
        said = str(error).removeprefix("b'").removesuffix("'")
        raise Invalid(problem % {"reason": said.replace(account.password or "\0", "[secret]")[:300]}) from None
    finally:
        with suppress(OSError):
            if client:
                client.shutdown()


def _sign_in(client: Any, account: Account) -> None:
    if not account.grant:
        # LOGIN takes only ASCII.
        sign_in = client.login if (account.username + account.password).isascii() else client.plain_login
        sign_in(account.username, account.password)
        return
    try:
        client.oauth2_login(account.username, account.grant.token())
    except IMAP4.error:
        account.grant.forget()
        raise
