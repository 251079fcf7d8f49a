"""An email that the mail server took, and that came back later."""

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.audit.chain import record_on
from approvals.models import Action
from approvals.reasons import Reason
from workflows.mail.addresses import OUR_MESSAGE_ID
from workflows.mail.message import message_id
from workflows.notices.sender import notify
from workflows.support.people import speaking_as
from workflows.triggers.models import Arrival

# A Message-ID is a hash, so it can only be compared. Mail comes back within days, and so within the latest so many.
LATEST = 50_000


def note(arrival: Arrival, **details: object) -> None:
    if not OUR_MESSAGE_ID.fullmatch(arrival.thread):
        return
    ids = Action.objects.filter(kind="email").order_by("-pk").values_list("public_id", flat=True)[:LATEST]
    if found := next((each for each in ids.iterator(500) if message_id(each) == arrival.thread), None):
        action = Action.objects.get(public_id=found)
        arrival.link = action.get_absolute_url()
        arrival.save(update_fields=["link"])
        with speaking_as(action.requester):
            subject = _("“%(title)s” bounced") % {"title": action.title}
            text = f"{arrival.detail}\n\n{settings.COUNTERSIGN_URL}{arrival.link}"
            notify(action.requester, subject, text, key=f"bounced:{found}")
        record_on(action, None, "action.bounced", reason=Reason(gettext_noop("A mail server sent it back.")))


def of(action: Action) -> list[str]:
    """A line for each recipient who did not get it after all."""
    if action.kind != "email" or action.status == "pending_approval":
        return []
    found = Arrival.objects.filter(thread=message_id(action.public_id), outcome=Arrival.Outcome.BOUNCED)
    return list(dict.fromkeys(line for each in found.order_by("pk")[:20] for line in each.detail.splitlines()))
