"""Registered servers' tools, as NAME__TOOL. A call becomes an action, unless both the tool and the token may read."""

import threading
from contextlib import suppress
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from approvals.api import long_poll, routes
from approvals.api.schemas import Proposal
from approvals.delivery import time_limit
from approvals.kinds.tool_call import ToolCall
from approvals.models import Tool
from approvals.models.tools import JOINER
from approvals.statuses import Status
from approvals.tools import catalog, readings
from approvals.tools.client import Answer
from project.api.mcp import actions
from workflows.support.errors import TemporaryError
from workflows.web.aside import step_aside
from workflows.web.request import Request

NEEDS_APPROVAL = "A person must approve each call. This returns the action, not the result: then call wait with its id."
# A local server is started for each call.
_turns = threading.BoundedSemaphore(4)
TURN_SECONDS = 15


def listing(request: Request) -> list[dict[str, Any]]:
    found = []
    for tool in Tool.objects.select_related("server"):
        reads = _may_read(request, tool)
        if reads or ("propose" in request.auth.scopes and not request.user.is_auditor):
            words = [tool.definition.get("description", ""), "" if reads else NEEDS_APPROVAL]
            about = {"description": "\n\n".join(filter(None, words)), "annotations": {"readOnlyHint": reads}}
            found.append({"name": tool.full_name, "inputSchema": tool.definition["inputSchema"], **about})
    return found


def find(name: str) -> Tool | None:
    server, _joiner, tool = name.partition(JOINER)
    return catalog.find(server, tool)


def call(request: Request, tool: Tool, arguments: dict[str, Any]) -> Answer | dict[str, Any]:
    """The tool's own answer, or else the action."""
    if _may_read(request, tool):
        with suppress(readings.NeedsApproval):  # It has just lost its mark.
            return _read(request, tool, arguments)
    payload = {"server": tool.server.name, "tool": tool.name, "arguments": arguments}
    action = actions.propose(request, body=Proposal.model_validate({"kind": ToolCall.kind_name, "payload": payload}))
    if action["status"] not in (Status.APPROVED, Status.EXECUTING):
        return action
    return actions.for_agent(
        long_poll.wait_for_news(request, routes.readable(request, action["id"]), actions.USUAL_WAIT)
    )


def _may_read(request: Request, tool: Tool) -> bool:
    return tool.reads and "read" in request.auth.scopes and not request.user.is_auditor


def _read(request: Request, tool: Tool, arguments: dict[str, Any]) -> Answer:
    step_aside(request)
    if not _turns.acquire(timeout=TURN_SECONDS):
        raise TemporaryError(_("Too many tools are being read just now. Try again."))
    try:
        answer = time_limit.within(actions.LONGEST_WAIT - TURN_SECONDS, partial(readings.read, tool, arguments))
        readings.keep(request.user, request.auth, tool, arguments, answer)
        return answer
    finally:
        _turns.release()
