"""Sending one email: by SMTP when `EMAIL_URL` is set, otherwise into the outbox."""

import re
from collections.abc import Callable, Iterable

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from workflows.files.file import to_json
from workflows.mail import smtp
from workflows.mail.addresses import name_and_address, wire_address
from workflows.mail.message import Mail, Outcome, Receipt, message_id
from workflows.mail.outbox import SavedMail
from workflows.support.people import User
from workflows.support.refusals import Invalid

__all__ = ["Mail", "Outcome", "Receipt", "check", "destination", "is_saved", "message_id", "send", "wire_address"]


def send(mail: Mail, *, before_data: Callable[[], object] = lambda: None, readers: Iterable[User] = ()) -> Receipt:
    """Try once, with no transaction open.

    `before_data` runs at the last moment at which nothing has left; returning False or raising stops the email.
    `readers` may see it in the outbox, as may admins and auditors.
    """
    try:
        mail.encode()
        server = smtp.Server.parse(settings.EMAIL_URL) if settings.EMAIL_URL else None
    except Invalid as error:
        return Receipt(Outcome.REFUSED, detail=str(error))
    if server:
        return smtp.deliver(server, mail, before_data)
    if before_data() is False:
        return Receipt(Outcome.NOT_SENT, detail=_("Sending was stopped before the message left."))
    save(mail, readers)
    return Receipt(Outcome.SENT, mail.recipients, detail=_("Saved to the outbox, not sent."), saved=True)


@transaction.atomic
def save(mail: Mail, readers: Iterable[User], *, private: bool = False, problem: str = "") -> None:
    """Keep the email in the outbox, once for each Message-ID."""
    saved, _created = SavedMail.objects.get_or_create(
        message_id=mail.message_id,
        defaults={
            "sender": mail.sender,
            "to": list(mail.to),
            "cc": list(mail.cc),
            "subject": mail.subject,
            "body": mail.body.replace("\x00", "\ufffd"),
            "attachments": [to_json(file) for file in mail.attachments],
            "is_markdown": bool(mail.html),
            "private": private,
            "problem": problem,
        },
    )
    saved.readers.add(*readers)


def is_saved(message_id: str) -> bool:
    return SavedMail.objects.filter(message_id=message_id).exists()


def destination() -> str:
    """The mail server as `host:port`, or "" for the outbox. Raises `Invalid` if `EMAIL_URL` is malformed."""
    if not settings.EMAIL_URL:
        return ""
    server = smtp.Server.parse(settings.EMAIL_URL)
    return f"{server.host}:{server.port}"


def check() -> None:
    """Connect to the mail server, sign in and name the sender, sending nothing. Raises `Invalid` with the reason."""
    smtp.check(smtp.Server.parse(settings.EMAIL_URL), _blank().return_path)


def check_settings() -> None:
    """Raises `Invalid`, naming the setting, if one of them would make every email fail."""
    destination()
    _name, address = name_and_address(settings.EMAIL_FROM)
    try:
        _blank().encode()
        # The standard library's parser guesses at what it can't read: all that it may drop is a comment.
        wire_address(re.sub(r" *\([^()]*\)$", "", address))
    except Invalid:
        raise Invalid(
            _("EMAIL_FROM must be one address, such as ops@example.com or Countersign <ops@example.com>.")
        ) from None


def _blank() -> Mail:
    return Mail(to=[], subject="", body="", message_id="")
