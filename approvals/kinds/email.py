import re
from collections.abc import Collection
from typing import Any, ClassVar

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop, ngettext
from pydantic import Field, field_validator

from approvals.kinds import addresses
from approvals.kinds.base import Kind, OutcomeUnknown, Sending
from approvals.reasons import Reason
from workflows.mail import mailer
from workflows.mail.addresses import name_and_address
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.people import User
from workflows.support.refusals import Invalid

MOST_RECIPIENTS = 100
A_CROWD = 10
LONGEST_ADDRESS = 254
OUTER_NEWLINES = re.compile(r"\A\s*[\r\n]\s*|\s*[\r\n]\s*\Z")


class Email(Kind, name="email", label=gettext_lazy("Email")):
    to: list[str] = Field(max_length=MOST_RECIPIENTS)
    cc: list[str] = Field(default=[], max_length=MOST_RECIPIENTS)
    subject: str = Field(max_length=500)
    body: str = Field(max_length=200_000)

    card_template: ClassVar[str] = "approvals/cards/email.html"
    marks_point_of_no_return: ClassVar[bool] = True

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
        self._letter(settings.EMAIL_FROM, "", "").encode()
        return {"from": settings.EMAIL_FROM}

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

    def execute(self, sending: Sending) -> dict[str, Any]:
        earlier = [entry["recipient"] for entry in sending.recipients]
        letter = self._letter(self.destination["from"], sending.idempotency_key, sending.run_id, leave_out=earlier)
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
            message_id=mailer.message_id(key),
            correlation_id=run_id,
            leave_out=leave_out,
        )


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
