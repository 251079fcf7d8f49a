"""The API's routes for actions."""

import base64
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse, JsonResponse
from ninja import P, QueryEx, Router
from ninja.pagination import paginate

from approvals.api import long_poll
from approvals.api.schemas import (
    ActionOut,
    ActionRow,
    Approval,
    Approvals,
    Edit,
    FileOut,
    Proposal,
    Report,
    Results,
    Settlement,
    Verdict,
)
from approvals.audit.chain import record_refusal
from approvals.delivery import permissions
from approvals.models import OUTSIDE, Action
from approvals.review import batches, decisions, intake
from approvals.review.access import find_action, get_action
from approvals.statuses import Status
from workflows.definitions.evidence import Evidence
from workflows.support.redaction import storable
from workflows.support.refusals import Refused
from workflows.web.downloads import find
from workflows.web.request import Request
from workflows.web.scopes import needs, require_scope

router = Router(tags=["Actions"])


def on_record(route: Callable[..., Any]) -> Callable[..., Any]:
    """A token that lacks the scope is a refused attempt too."""

    @wraps(route)
    def recorded(request: Request, **arguments: Any) -> Any:
        try:
            return route(request, **arguments)
        except Refused as refusal:
            action = find_action(arguments["action_id"]) if "action_id" in arguments else None
            record_refusal(refusal, request.user, route.__name__, action)
            raise

    return recorded


@router.post("/actions", response=ActionOut)
@on_record
@needs("propose")
def propose(request: Request, body: Proposal) -> Action:
    """Propose an action, under the same policy and audit as a workflow's. Repeating an `idempotency_key` is safe."""
    return submit(request, body)


def submit(request: Request, body: Proposal, read_here: Sequence[Evidence] = ()) -> Action:
    evidence = [Evidence(**one.model_dump(exclude_none=True)) for one in body.evidence]
    told = {"reason": body.reason or "", "reference": body.reference or "", "token": str(request.auth)}
    return intake.propose(
        request.user, body.kind, body.payload, body.idempotency_key, evidence, read_here=read_here, **told
    )


def readable(request: Request, action_id: str) -> Action:
    """A token that may only ask can follow what its user has asked for from outside."""
    action = get_action(request.user, action_id)
    require_scope(request, "propose" if _only_asks(request) and _is_own(request, action) else "read")
    return action


def _only_asks(request: Request) -> bool:
    return "read" not in request.auth.scopes


def _is_own(request: Request, action: Action) -> bool:
    return action.workflow == OUTSIDE and action.requester == request.user


@router.get("/actions", response=list[ActionRow])
@needs("read", or_else="propose")
@paginate
def list_actions(
    request: Request,
    status: Status | None = None,
    kind: str = "",
    workflow: str = "",
    reference: str = "",
    waiting_for_me: bool = False,
) -> QuerySet[Action]:
    """The actions that you may see, newest first. The `propose` scope is enough to find your own by `reference`."""
    found = Action.objects.waiting_for(request.user) if waiting_for_me else Action.objects.visible_to(request.user)
    if _only_asks(request):
        require_scope(request, "propose" if reference else "read")
        found = found.filter(workflow=OUTSIDE, requester=request.user)
    wanted = {"status": status, "kind": kind, "workflow": workflow, "reference": reference}
    found = found.filter(**{name: storable(value) for name, value in wanted.items() if value})
    return (
        found.select_related("requester", "run", "batch").defer("run__input_json", "run__result_json").order_by("-pk")
    )


@router.post("/actions/approve", response=Results)
@on_record
@needs("decide")
def approve_many(request: Request, body: Approvals) -> dict[str, Any]:
    """Approve each by itself. One that is refused is left, and the rest go on."""
    decided = batches.approve(request.user, [(each.id, each.version) for each in body.actions], body.reason or "")
    return {
        "results": [{"id": each.public_id, "code": each.code, "detail": str(each.refusal or "")} for each in decided]
    }


@router.get("/actions/{action_id}", response=ActionOut)
@needs("read", or_else="propose")
def read_action(request: Request, action_id: str, wait: QueryEx[int, P(ge=0)] = 0) -> HttpResponse:
    """With `wait`, hold the reply for up to that many seconds (60 at most), until `is_open` is false or a permission
    is approved. The `propose` scope is enough for your own proposal."""
    return JsonResponse(long_poll.wait_for_news(request, readable(request, action_id), wait))


@router.get("/actions/{action_id}/files/{digest}", response=FileOut)
@needs("read")
def read_file(request: Request, action_id: str, digest: str) -> dict[str, str]:
    """A file that one of the action's versions carries, with its content in base64."""
    file, data = find([version.payload for version in get_action(request.user, action_id).versions.all()], digest)
    return {"name": file.name, "content": base64.b64encode(data).decode()}


@router.post("/actions/{action_id}/approve", response=ActionOut)
@on_record
@needs("decide")
def approve(request: Request, action_id: str, body: Approval) -> Action:
    """With a `payload`, which replaces the whole of the present one, edit and approve."""
    return decisions.approve(find_action(action_id), request.user, body.version, body.reason or "", body.payload)


@router.post("/actions/{action_id}/edit", response=ActionOut)
@on_record
@needs("decide")
def edit(request: Request, action_id: str, body: Edit) -> Action:
    """Make a new version without approving it."""
    return decisions.edit(find_action(action_id), request.user, body.version, body.payload, body.reason or "")


@router.post("/actions/{action_id}/reject", response=ActionOut)
@on_record
@needs("decide")
def reject(request: Request, action_id: str, body: Verdict) -> Action:
    """Needs a reason."""
    return decisions.reject(find_action(action_id), request.user, body.version, body.reason or "")


@router.post("/actions/{action_id}/send-back", response=ActionOut)
@on_record
@needs("decide")
def send_back(request: Request, action_id: str, body: Verdict) -> Action:
    """Ask for another draft. Needs a reason."""
    return decisions.send_back(find_action(action_id), request.user, body.version, body.reason or "")


@router.post("/actions/{action_id}/settle", response=ActionOut)
@on_record
@needs("decide")
def settle(request: Request, action_id: str, body: Settlement) -> Action:
    """Say what became of an action whose outcome is unknown. Needs a reason."""
    return decisions.settle(find_action(action_id), request.user, body.version, body.outcome, body.reason or "")


@router.post("/actions/{action_id}/retry", response=ActionOut)
@on_record
@needs("decide")
def retry(request: Request, action_id: str, body: Verdict) -> Action:
    """Send again an approved action that failed."""
    return decisions.retry(find_action(action_id), request.user, body.version, body.reason or "")


@router.post("/actions/{action_id}/withdraw", response=ActionOut)
@on_record
@needs("propose")
def withdraw(request: Request, action_id: str) -> Action:
    """Take back your own proposal, until sending starts."""
    return decisions.withdraw(find_action(action_id), request.user)


@router.post("/actions/{action_id}/claim", response=ActionOut)
@on_record
@needs("propose")
def claim(
    request: Request,
    action_id: str,
    report_within: QueryEx[int, P(ge=1, le=permissions.LONGEST_REPORT_SECONDS)] = permissions.REPORT_SECONDS,
) -> Action:
    """Use your approved permission, once. Do what this reply's `payload` says, and report within so many seconds."""
    return permissions.claim(find_action(action_id), request.user, str(request.auth), report_within)


@router.post("/actions/{action_id}/report", response=ActionOut)
@on_record
@needs("propose")
def report(request: Request, action_id: str, body: Report) -> Action:
    """Say how a permission that you claimed went."""
    return permissions.report(find_action(action_id), request.user, body.outcome, body.result)
