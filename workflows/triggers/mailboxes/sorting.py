"""Which messages start a run. A machine's mail must not, or two machines could answer each other for ever."""

from datetime import datetime

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.files.file import BadFile, File
from workflows.mail.addresses import OUR_MESSAGE_ID, name_and_address
from workflows.support import codec
from workflows.triggers.mailboxes.messages import Letter, is_verified
from workflows.triggers.models import Arrival, Trigger

Outcome = Arrival.Outcome
MOST_ATTACHMENTS = 100
# What a mailbox's run is given, and an example of it.
SAMPLE = {
    "sender": "customer@example.com",
    "reply_to": "",
    "to": ["support@example.com"],
    "cc": [],
    "subject": "A question",
    "text": "Where is my order?",
    "message_id": "<1@example.com>",
    "references": [],
    "attachments": [],
    "sender_verified": False,
}


def arrival_of(letter: Letter, trigger: Trigger, own_address: str, at: datetime, problem: str = "") -> Arrival:
    """Not yet saved, though its attachments are. `problem` is why only its headers could be read."""
    arrival = Arrival(trigger=trigger, is_mail=True, outcome=Outcome.SKIPPED, received_at=at)
    vars(arrival).update({name: getattr(letter, name) for name in ("sender", "sender_name", "subject", "message_id")})
    if letter.failures:
        arrival.outcome, arrival.thread, arrival.detail = (
            Outcome.BOUNCED,
            letter.returned_id,
            "\n".join(letter.failures),
        )
        return arrival
    if why := _why_a_machines(letter):
        arrival.detail = why
        return arrival

    # From here on a person wrote it, so it counts in its thread even if it starts nothing.
    arrival.thread = next(iter(letter.references), letter.message_id)
    arrival.is_verified = is_verified(letter, trigger.verified_by)
    arrival.detail = problem or _why_not_answerable(letter, own_address)
    if not arrival.detail:
        try:
            files = [File(*each) for each in letter.attachments]
        except BadFile as error:
            arrival.detail = str(error)
            return arrival
        given = vars(letter) | {"attachments": files, "sender_verified": arrival.is_verified}
        arrival.outcome, arrival.input_json = Outcome.QUEUED, codec.dumps({name: given[name] for name in SAMPLE})
    return arrival


def _why_a_machines(letter: Letter) -> str:
    if OUR_MESSAGE_ID.fullmatch(letter.message_id) or letter.first("x-mailer") == "countersign":
        return _("Countersign sent it.")
    if letter.is_report or letter.sender.lower().startswith("mailer-daemon@"):
        return _("It is a report about another message.")
    precedence = letter.first("precedence")
    if precedence in ("bulk", "list", "junk") or any(name.startswith("list-") for name in letter.headers):
        return _("It came from a mailing list, or was sent in bulk.")
    is_marked = letter.first("auto-submitted").partition(";")[0].partition(" ")[0] not in ("", "no")
    has_old_mark = precedence == "auto_reply" or letter.headers.keys() & {"x-autoreply", "x-autorespond"}
    if is_marked or has_old_mark or letter.first("return-path").replace(" ", "") == "<>":
        return _("It was sent automatically, as an out-of-office reply is.")
    return ""


def _why_not_answerable(letter: Letter, own_address: str) -> str:
    if not letter.sender:
        return _("It has no sender's address.")
    if letter.sender.lower() in (own_address.lower(), name_and_address(settings.EMAIL_FROM)[1].lower()):
        return _("It came from our own address.")
    if len(letter.attachments) > MOST_ATTACHMENTS:
        return _("It has more than %(limit)d attachments.") % {"limit": MOST_ATTACHMENTS}
    return ""
