"""An email, its form on the wire, and what became of it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr, parseaddr
from enum import StrEnum
from hashlib import sha256

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.files.file import File
from workflows.mail.addresses import name_and_address, wire_address
from workflows.support import clock
from workflows.support.refusals import Invalid

# Control characters, and the other code points that some readers take for the end of a line.
BREAKS = re.compile("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
LONGEST_HEADER = 900
WIRE = policy.SMTP.clone(cte_type="7bit", refold_source="none")


class Outcome(StrEnum):
    SENT = "sent"  # the server took it for at least one recipient, or it is in the outbox
    REFUSED = "refused"  # for good: nobody got it
    NOT_SENT = "not_sent"  # provably: safe to try again
    UNKNOWN = "unknown"  # the server may have it: never resend on a guess


@dataclass(frozen=True)
class Receipt:
    outcome: Outcome
    accepted: list[str] = field(default_factory=list)
    # Each refused address, with the server's reply.
    refused: dict[str, str] = field(default_factory=dict)
    detail: str = ""
    # It went to the outbox, not to a mail server.
    saved: bool = False
    # Those of the refused addresses that the server asked us to try again later.
    deferred: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Mail:
    to: Sequence[str]
    subject: str
    body: str
    message_id: str
    cc: Sequence[str] = ()
    sender: str = field(default_factory=lambda: settings.EMAIL_FROM)
    reply_to: str = ""
    html: str = ""
    attachments: Sequence[File] = ()
    in_reply_to: str = ""
    references: Sequence[str] = ()
    # Sent by a machine, so out-of-office replies should leave it alone.
    automatic: bool = False
    correlation_id: str = ""
    # Named in the headers, but not to be given this copy: an earlier try has dealt with them.
    leave_out: Collection[str] = ()

    @property
    def recipients(self) -> list[str]:
        return [address for address in dict.fromkeys([*self.to, *self.cc]) if address not in self.leave_out]

    @property
    def return_path(self) -> str:
        return wire_address(self._from[1] or self.sender)

    @property
    def _from(self) -> tuple[str, str]:
        name, address = name_and_address(_one_line(self.sender))
        return (name, address) if name else parseaddr(address)

    def encode(self) -> bytes:
        """Raises `Invalid` if a header would not stay on its own line."""
        headers = {
            "From": formataddr((self._from[0], self.return_path)),
            "To": ",\n ".join(map(wire_address, self.to)),
            "Cc": ",\n ".join(map(wire_address, self.cc)),
            "Reply-To": self.reply_to and wire_address(self.reply_to),
            "Subject": _text_header(self.subject),
            "Date": format_datetime(clock.now()),
            "Message-ID": _one_line(self.message_id),
            "In-Reply-To": _one_line(self.in_reply_to),
            "References": "\n ".join(map(_one_line, self.references)),
            "Auto-Submitted": ("auto-replied" if self.in_reply_to else "auto-generated") if self.automatic else "",
            "X-Mailer": "Countersign",  # So that a mailbox knows it even if a relay gives it another Message-ID.
            "X-Correlation-ID": _text_header(self.correlation_id),
        }
        message = EmailMessage(WIRE)
        for name, value in headers.items():
            if value:
                message.set_raw(name, value)
        try:
            message.set_content(self.body)
            if self.html:
                message.add_alternative(self.html, subtype="html")
            for file in self.attachments:
                main, _slash, sub = file.content_type.partition("/")
                message.add_attachment(file.read(), maintype=main, subtype=sub, filename=file.name)
            return message.as_bytes()
        except UnicodeError as error:
            raise Invalid(_("The email holds a character that cannot be sent.")) from error


def message_id(key: str) -> str:
    """The same id for the same key, so that every try at one email can be traced as one."""
    return f"<{sha256(key.encode()).hexdigest()[:32]}@countersign>"


def _one_line(text: str) -> str:
    if BREAKS.search(text):
        raise Invalid(_("An email's subject and addresses cannot hold a line break or a control character."))
    return text


def _text_header(text: str) -> str:
    # Text that looks like an encoded word is encoded too, or the recipient would read something else.
    if _one_line(text).isascii() and "=?" not in text and len(text) < LONGEST_HEADER:
        return text
    try:
        return Header(text, "utf-8", header_name="Subject").encode()
    except UnicodeError as error:
        raise Invalid(_("The email holds a character that cannot be sent.")) from error
