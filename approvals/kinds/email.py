import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop, ngettext
from pydantic import Field, ValidationInfo, field_validator

from approvals.kinds import addresses, senders
from approvals.kinds.base import Kind, OutcomeUnknown, Sending
from approvals.reasons import Reason
from workflows.files.file import MOST_BYTES, File
from workflows.mail import mailer
from workflows.mail.addresses import MESSAGE_ID, name_and_address
from workflows.mail.message import BREAKS
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.people import User
from workflows.support.refusals import Invalid

MOST_RECIPIENTS = 100
A_CROWD = 10
LONGEST_ADDRESS = 254
LONGEST_SUBJECT, MOST_ATTACHMENTS, MOST_REFERENCES = 500, 50, 50
ALREADY_A_REPLY = re.compile(r"(re|回覆|回复|答覆)\s*[:：]", re.IGNORECASE)
OUTER_NEWLINES = re.compile(r"\A\s*[\r\n]\s*|\s*[\r\n]\s*\Z")


class Email(Kind, name="email", label=gettext_lazy("Email")):
    to: list[str] = Field(max_length=MOST_RECIPIENTS)
    cc: list[str] = Field(default=[], max_length=MOST_RECIPIENTS)
    subject: str = Field(max_length=LONGEST_SUBJECT)
    body: str = Field(max_length=200_000)
    attachments: list[File] = Field(default=[], max_length=MOST_ATTACHMENTS)
    in_reply_to: str = Field(default="", description="The Message-ID of the message that this answers.")
    references: list[str] = Field(default=[], max_length=MOST_REFERENCES, description="Its thread's, oldest first.")
    sender: str = Field(
        default="", max_length=500, description="One that an admin has allowed. By default, EMAIL_FROM."
    )

    card_template: ClassVar[str] = "approvals/cards/email.html"
    marks_point_of_no_return: ClassVar[bool] = True

    @classmethod
    def reply(cls, message: Mapping[str, Any], /, **fields: Any) -> Self:
        """An answer in the message's thread, to its `reply_to` or else its `sender`. Keywords set any field."""
        subject = " ".join(BREAKS.sub(" ", message.get("subject") or "").split())
        parent = message.get("message_id") or ""
        thread = list(dict.fromkeys(filter(None, [*(message.get("references") or []), parent])))
        del thread[1 : -MOST_REFERENCES + 1]  # Mail readers go by the first and the latest.
        defaults = {
            "to": [message.get("reply_to") or message["sender"]],
            "subject": (subject if ALREADY_A_REPLY.match(subject) else f"Re: {subject}".strip())[:LONGEST_SUBJECT],
            "in_reply_to": parent,
            "references": thread,
            "sender": senders.among([*(message.get("to") or []), *(message.get("cc") or [])]),
        }
        return cls(**defaults | fields)

    @field_validator("in_reply_to", "references", "sender", "attachments", mode="before")
    @classmethod
    def _none_is_empty(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None:
            return cls.model_fields[str(info.field_name)].get_default()
        return value.split() if info.field_name == "references" and isinstance(value, str) else value

    @field_validator("in_reply_to", "references")
    @classmethod
    def _message_ids(cls, value: str | list[str]) -> str | list[str]:
        return [_message_id(text) for text in value] if isinstance(value, list) else value and _message_id(value)

    @field_validator("to", "cc", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return addresses.split(value or "") if isinstance(value, str | None) else value

    @field_validator("to", "cc")
    @classmethod
    def _as_sent(cls, typed: list[str]) -> list[str]:
        """Bare addresses, so that no name or look-alike domain can disguise one. `resolve` refuses the bad ones."""
        return list(dict.fromkeys(_wire_form(name_and_address(text)[1]) or text for text in typed))

    @field_validator("subject")
    @classmethod
    def _without_outer_newlines(cls, subject: str) -> str:
        """Spaces alone are kept: subjects that begin or end with one have been signed."""
        return OUTER_NEWLINES.sub("", subject)

    def resolve(self, requester: User) -> dict[str, Any]:
        if not self.to:
            raise Invalid(_("An email needs at least one recipient."))
        for address in self.recipients():
            if not _wire_form(address):
                raise Invalid(_("“%(address)s” is not an email address.") % {"address": address[:LONGEST_ADDRESS]})
        if not self.subject.strip():
            raise Invalid(_("An email needs a subject."))
        if sum(file.size for file in self.attachments) > MOST_BYTES:
            raise Invalid(_("An email's attachments may come to %(limit)d MB.") % {"limit": MOST_BYTES // 1_000_000})
        sender = senders.in_full(self.sender)
        self._letter(sender, "", "").encode()
        return {"from": sender}

    def preview(self) -> str:
        return self.subject

    def recipients(self) -> list[str]:
        return list(dict.fromkeys([*self.to, *self.cc]))

    def risk(self) -> str:
        concerns = bool(addresses.outside(self.recipients())) + (len(self.recipients()) > A_CROWD)
        return ("low", "medium", "high")[concerns]

    def consequence(self) -> str:
        if not settings.EMAIL_URL:
            return _("Approve and save to the outbox")
        count = len(self.recipients())
        return ngettext("Approve and send to %(n)d person", "Approve and send to %(n)d people", count) % {"n": count}

    def _editable(self) -> dict[str, list[str] | None]:
        allowed = senders.choices()
        choice = {"sender": allowed} if len(allowed) > 1 or self.sender else {}
        return {**choice, **dict.fromkeys(["to", "cc", "subject", "body", "attachments"])}

    def _unfinished(self) -> str:
        if self.in_reply_to and not (self.body.strip() or self.attachments):
            return Reason(gettext_noop("This reply is empty. Choose Edit, and write it."))
        return ""

    def execute(self, sending: Sending) -> dict[str, Any]:
        try:
            senders.in_full(self.sender)
        except Invalid as withdrawn:
            raise PermanentError(str(withdrawn)) from None
        earlier = [entry["recipient"] for entry in sending.recipients]
        letter = self._letter(self.destination["from"], sending.idempotency_key, sending.run_id, leave_out=earlier)
        # Nobody has read a rule's reply, so the other side's robot must not answer it, and so on for ever.
        letter = replace(letter, automatic=bool(self.in_reply_to and not sending.approvers))
        readers = [sending.requester, *sending.approvers]
        receipt = mailer.send(letter, before_data=sending.pass_point_of_no_return, readers=readers)
        for address in [] if receipt.saved else receipt.accepted:
            sending.report(address, accepted=True)
        deferred = receipt.deferred if earlier or receipt.accepted else []
        for address, reply in receipt.refused.items():
            sending.report(address, accepted=False, detail=reply, later=address in deferred)
        match receipt.outcome:
            case mailer.Outcome.REFUSED:
                raise PermanentError(_with_refusals(receipt))
            case mailer.Outcome.NOT_SENT:
                raise TemporaryError(_with_refusals(receipt))
            case mailer.Outcome.UNKNOWN:
                raise OutcomeUnknown(receipt.detail)
        if receipt.saved:
            sending.note = Reason(gettext_noop("Saved to the outbox, not sent: no mail server is set up."))
        return _result(letter.message_id, sending.recipients, saved=receipt.saved)

    def look_up(self, sending: Sending) -> dict[str, Any] | None:
        message_id = mailer.message_id(sending.idempotency_key)
        return _result(message_id, [], saved=True) if mailer.is_saved(message_id) else None

    def _letter(self, sender: str, key: str, run_id: str, leave_out: Collection[str] = ()) -> mailer.Mail:
        return mailer.Mail(
            sender=sender,
            to=self.to,
            cc=self.cc,
            subject=self.subject,
            body=self.body,
            attachments=self.attachments,
            in_reply_to=self.in_reply_to,
            references=self.references or [*filter(None, [self.in_reply_to])],
            message_id=mailer.message_id(key),
            correlation_id=run_id,
            leave_out=leave_out,
        )


def _message_id(text: str) -> str:
    if not MESSAGE_ID.fullmatch(found := f"<{text.strip().removeprefix('<').removesuffix('>')}>"):
        raise ValueError(_("A Message-ID looks like <1234@example.com>."))
    return found


def _wire_form(address: str) -> str:
    # Some servers would route on "%" or "!" in the local part, past the allowed domains.
    if len(address) > LONGEST_ADDRESS or "%" in address or "!" in address:
        return ""
    try:
        sent = mailer.wire_address(address)
    except Invalid:
        return ""
    return sent if addresses.DOMAIN.fullmatch(addresses.domain_of(sent)) else ""


def _result(message_id: str, reported: list[dict[str, str]], *, saved: bool) -> dict[str, Any]:
    accepted = [entry["recipient"] for entry in reported if entry["status"] == "accepted"]
    refused = {entry["recipient"]: entry["detail"] for entry in reported if entry["status"] != "accepted"}
    return {"message_id": message_id, "accepted": accepted, "refused": refused, "outbox": saved}


def _with_refusals(receipt: mailer.Receipt) -> str:
    return " ".join([receipt.detail, *(f"{address}: {reply}" for address, reply in receipt.refused.items())])
