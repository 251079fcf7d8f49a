"""Proposing for an agent, and an action as an agent is told of it."""

from typing import Any

from django.conf import settings
from django.urls import reverse

from approvals.api import routes
from approvals.api.schemas import ActionOut, Proposal, as_json
from approvals.models import Action
from approvals.models.policies import kinds_left_to_proposer
from approvals.statuses import Status
from approvals.tools import readings
from project.api.mcp import reissues
from workflows.web.request import Request
from workflows.web.scopes import needs

# Clients give up after a minute of silence, and some after half of one.
USUAL_WAIT, LONGEST_WAIT = 25, 50
KEEP_WAITING = "Nothing has been done yet. Call wait with this id."
NEXT = {
    Status.PENDING_APPROVAL: f"A person must decide, at the url. {KEEP_WAITING}",
    Status.APPROVED: KEEP_WAITING,
    Status.EXECUTING: "It is being carried out. Call wait with this id.",
    Status.OUTCOME_UNKNOWN: "It may or may not have happened, and a person will find out. Don't ask for it again.",
    Status.REJECTED: "Don't do this, in this way or any other. `reason` says why.",
    Status.SENT_BACK: "Change it as `reason` says, and propose it again.",
    Status.COMPLETED: "It was done, as `payload` now has it.",
}
NEXT_FOR_A_PERMISSION = {
    Status.APPROVED: "Call claim with this id. Do nothing until that succeeds.",
    Status.EXECUTING: "Whoever claimed it must now do exactly what `payload` says, once, and then call report.",
}
REPEATED = (
    "This is the outcome of the same call, made a moment ago: nothing new was done. To do it again, call propose with "
    "this kind and payload, and a new idempotency_key. "
)


@routes.on_record
@needs("propose")
def propose(request: Request, body: Proposal) -> dict[str, Any]:
    is_repeat = False
    if not body.idempotency_key:
        body.idempotency_key, is_repeat = reissues.key_for_action(request, body)
    reply = shown(routes.submit(request, body, read_here=readings.latest(request.auth)))
    return reply | {"next": REPEATED + reply["next"]} if is_repeat and not reply["is_open"] else reply


def shown(action: Action) -> dict[str, Any]:
    return for_agent(as_json(ActionOut, action))


def for_agent(action: dict[str, Any]) -> dict[str, Any]:
    steps = NEXT | NEXT_FOR_A_PERMISSION if action["kind"] in kinds_left_to_proposer() else NEXT
    first = {"id": action["id"], "status": action["status"], "url": url_of(reverse("action", args=[action["id"]]))}
    rest = {name: value for name, value in action.items() if name not in ("history", "versions")}
    return first | {"next": steps.get(action["status"], "It has ended. `reason` says why.")} | rest


def url_of(path: str) -> str:
    return f"{settings.COUNTERSIGN_URL}{path}"
