"""The addresses that an email may come from: `EMAIL_FROM`, and those that an admin has allowed."""

from collections.abc import Iterable

from django.conf import settings
from django.utils.translation import gettext as _

from approvals.kinds import addresses
from approvals.models import Switches
from workflows.mail.addresses import name_and_address
from workflows.mail.message import Mail
from workflows.support.refusals import Invalid


def read(text: str) -> list[str]:
    """A list as an admin types it."""
    typed = addresses.split(text)
    for sender in typed:
        if "@" not in _bare(sender) or " " in _bare(sender):
            raise Invalid(_("“%(address)s” is not an email address.") % {"address": sender[:100]})
        Mail(sender=sender, to=[], subject="", body="", message_id="").encode()
    return list({_bare(sender): sender for sender in typed}.values())


def allowed() -> dict[str, str]:
    """Each with the name that it is sent under, by its bare address."""
    return {_bare(sender): sender for sender in [settings.EMAIL_FROM, *Switches.read().senders]}


def choices() -> list[str]:
    """For an editor, where nothing stands for `EMAIL_FROM`."""
    return ["", *map(_bare, Switches.read().senders)]


def among(written_to: Iterable[str]) -> str:
    """The first of these that an admin has allowed, so that a reply comes from the address that was written to."""
    offered = choices()
    return next((address for address in map(_bare, written_to) if address in offered), "")


def in_full(sender: str) -> str:
    """The name is always the admin's, whatever name was asked for."""
    if not sender:
        return str(settings.EMAIL_FROM)
    if found := allowed().get(_bare(sender)):
        return found
    problem = _("“%(sender)s” is not an allowed sender. An admin can allow it on the Policy page.")
    raise Invalid(problem % {"sender": sender})


def _bare(sender: str) -> str:
    return name_and_address(sender)[1].lower()
