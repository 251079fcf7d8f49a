"""What a reviewer must be told that neither the payload nor the workflow says. No rule approves such an action."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from approvals.models import Action, Switches
from approvals.statuses import Status


@dataclass(frozen=True)
class Caution:
    label: str
    text: str


def cautions(action: Action, switches: Switches | None = None) -> list[Caution]:
    """For as long as it could yet be sent."""
    if not action.is_open and action.status not in (Status.DRAFT, Status.FAILED):
        return []
    found = []
    if action.requester_has_left:
        text = _("%(who)s, who asked for this, has been deactivated. Check that it is still wanted.")
        found.append(Caution(_("Requester deactivated"), text % {"who": action.requester}))
    # A restored run proposes again whatever it went on to propose after the backup was made.
    restored_at = (switches or Switches.read()).restored_at
    if restored_at and (action.run or action).created_at <= restored_at:
        text = _(
            "This may already have been sent. It was restored from a backup, which knows nothing of what happened "
            "later, so check with the recipient first."
        )
        found.append(Caution(_("Possibly sent"), text))
    return found
