"""What a reviewer must be told that neither the payload nor the workflow says. No rule approves such an action."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.kinds.tool_call import tool_has_changed
from approvals.models import Action, Switches
from approvals.proposals import drafts, strangers
from approvals.proposals.drafts import Draft
from approvals.reasons import Reason
from approvals.statuses import Status
from workflows.support.people import User
from workflows.support.refusals import Invalid
from workflows.triggers.models import Arrival
from workflows.triggers.schedules.models import Tick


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
    if action.status in (Status.PENDING_APPROVAL, Status.APPROVED) and tool_has_changed(action):
        text = _("This tool has changed or gone since it was proposed, so it is held. Approving it shows the change.")
        found.append(Caution(_("Tool changed"), text))
    restored_at = (switches or Switches.read()).restored_at
    if restored_at and _began_before(action, restored_at):
        text = _(
            "This may already have been sent. It was restored from a backup, which knows nothing of what happened "
            "later, so check with the recipient first."
        )
        found.append(Caution(_("Possibly sent"), text))
    return found


def cautions_for(reader: User, action: Action) -> list[str]:
    """With those of its kind's own, which may rest on what this reader can see."""
    found = [caution.text for caution in cautions(action)]
    if action.status == Status.PENDING_APPROVAL and action.is_for_admins and action.current.is_intact:
        with suppress(Invalid):
            found += drafts.model_of(action.current)._cautions(reader)
    return found


def _began_before(action: Action, restored_at: datetime) -> bool:
    """A restored run proposes again what it proposed after the backup. A restored schedule makes up that time, and a
    restored mailbox is read again from where it stood."""
    if (action.run or action).created_at <= restored_at:
        return True
    causes = [Tick.objects.filter(due_at__lte=restored_at), Arrival.objects.filter(received_at__lte=restored_at)]
    return bool(action.run) and any(each.filter(run=action.run_id).exists() for each in causes)


def why_no_rule_may(action: Action, draft: Draft, grounds: dict[str, Any]) -> str:
    """Why it takes a person, whatever rule matches it."""
    if action.run and action.run.is_rerun:
        return Reason(gettext_noop("This run repeats an earlier one, so no rule may approve it."))
    if grounds.get("flagged"):
        return Reason(gettext_noop("Its workflow flagged it for a reviewer, so no rule may approve it."))
    if why := drafts.why_unfinished(draft):
        return why
    if cautions(action):
        return Reason(gettext_noop("It carries a warning for a reviewer, so no rule may approve it."))
    return strangers.why_no_rule_may(action, draft)
