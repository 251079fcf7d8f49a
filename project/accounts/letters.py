"""Mail that is sent while someone waits on a page, so that they learn at once if it did not go."""

from django.utils.translation import gettext as _

from workflows.mail import mailer
from workflows.support.ids import new_public_id
from workflows.support.redaction import redact_reply


def send_now(address: str, subject: str, body: str) -> str:
    """Returns what went wrong, or nothing. No transaction may be open."""
    letter = mailer.Mail(
        to=[address], subject=subject, body=body, message_id=mailer.message_id(new_public_id()), automatic=True
    )
    receipt = mailer.send(letter)
    if receipt.outcome == mailer.Outcome.SENT:
        return ""
    if receipt.outcome == mailer.Outcome.UNKNOWN:
        problem = _("The email to %(address)s may not have gone. %(why)s")
    else:
        problem = _("The email to %(address)s was not sent. %(why)s")
    why = redact_reply(" ".join([receipt.detail, *receipt.refused.values()]), address)
    return problem % {"address": address, "why": why}
