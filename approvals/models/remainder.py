"""An action that has reached some of its recipients, while the service has put off the rest until later.

Its tries count as not done, so that the rest can pass the gate again. But it has had an effect, so if the rest is
given up, for whatever reason, it completes: it must never read as unsent, or be edited and sent afresh.
"""

from collections.abc import Iterable

from django.db.models import QuerySet

from approvals.models import Action, Delivery
from workflows.support import prepared

Entry = dict[str, str]


def results(action: Action) -> list[Entry]:
    """Each recipient's latest result over all tries, or nothing if the action was never left partly sent."""
    entries = [entry for (reported,) in _reported(action.pk) for entry in reported]
    if not {"accepted", "deferred"} <= {entry["status"] for entry in entries}:
        return []
    return list({entry["recipient"]: entry for entry in entries}.values())


def read_ahead(action: Action) -> None:
    _reported.ahead(action.pk)


def dealt_with(action: Action) -> list[Entry]:
    return [entry for entry in results(action) if entry["status"] != "deferred"]


def waiting(entries: Iterable[Entry]) -> list[str]:
    return [entry["recipient"] for entry in entries if entry["status"] == "deferred"]


def give_up(action: Action) -> list[str]:
    """Close the last try as done, and return who was missed. Nothing happens unless the action is partly sent."""
    if not (entries := results(action)) or action.deliveries.filter(Delivery.BLOCKING).exists():
        return []
    tries = list(action.deliveries.order_by("-pk"))
    last = tries[0]
    last.recipients = [{**entry, "status": entry["status"].replace("deferred", "refused")} for entry in entries]
    last.result_json = next((one.result_json for one in tries if one.plain_result is not None), last.result_json)
    last.outcome = Delivery.Outcome.DONE
    last.save()
    return last.missed


@prepared.query
def _reported(action_id: int) -> QuerySet[Delivery, tuple[list[Entry]]]:
    return Delivery.objects.filter(action=action_id).order_by("pk").values_list("recipients")
