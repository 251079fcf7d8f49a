"""Countersign's own tools. Each calls a route of the API, which checks the token's scopes and its user's rights."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from ninja import Field, Schema

from approvals.api import long_poll, routes
from approvals.api.schemas import Proposal, Report, as_json
from approvals.delivery.permissions import LONGEST_REPORT_SECONDS, REPORT_SECONDS
from approvals.kinds import registry
from project.api.mcp import actions, reissues
from workflows.sources.lookups.descriptions import describe
from workflows.sources.web import api as sources
from workflows.web import api as runs
from workflows.web.request import Request
from workflows.web.scopes import require_scope

Reply = dict[str, Any]


@dataclass(frozen=True)
class OwnTool:
    function: Callable[[Request, Any], Reply]
    # It is offered to a token that has any of these.
    scopes: tuple[str, ...]
    only_reads: bool = False

    @property
    def arguments(self) -> type[Schema]:
        return get_type_hints(self.function)["given"]

    @property
    def definition(self) -> dict[str, Any]:
        return {
            "name": self.function.__name__,
            "description": " ".join(str(inspect.getdoc(self.function)).split()),
            "inputSchema": self.arguments.model_json_schema(),
            "annotations": {"readOnlyHint": self.only_reads},
        }


class Nothing(Schema):
    pass


class Named(Schema):
    id: str


class Wait(Named):
    seconds: float = Field(actions.USUAL_WAIT, ge=0, description=f"At most {actions.LONGEST_WAIT} are waited.")


class Claim(Named):
    report_within: int = Field(REPORT_SECONDS, ge=1, le=LONGEST_REPORT_SECONDS, description="In seconds.")


class NamedReport(Named, Report):
    pass


class Query(Schema):
    sql: str
    params: list[Any] | dict[str, Any] | None = None


def list_kinds(request: Request, given: Nothing) -> Reply:
    """The kinds of action that you can propose, each with the JSON Schema of its payload."""
    require_scope(request, "propose")
    return {name: kind.model_json_schema() for name, kind in sorted(registry.everything().items())}


def propose(request: Request, given: Proposal) -> Reply:
    """Ask a person to approve an action, such as an email; list_kinds gives each kind's payload. To do something
    yourself, use the kind "permission", with the payload {tool, arguments, summary}. This returns at once: then call
    wait. The same call again gives the same action, unless you pass a new idempotency_key."""
    return actions.propose(request, body=given)


def wait(request: Request, given: Wait) -> Reply:
    """Wait for a decision on an action, and for its outcome. If it is still open afterwards, call this again."""
    seconds = min(given.seconds, actions.LONGEST_WAIT)
    return actions.for_agent(long_poll.wait_for_news(request, routes.readable(request, given.id), seconds))


def claim(request: Request, given: Claim) -> Reply:
    """Use an approved permission. This works once. Do exactly what the payload in its reply says, which a reviewer
    may have edited, and then call report. If it is refused, do nothing."""
    return actions.shown(routes.claim(request, action_id=given.id, report_within=given.report_within))


def report(request: Request, given: NamedReport) -> Reply:
    """Say how a permission that you claimed went."""
    return actions.shown(routes.report(request, action_id=given.id, body=given))


def withdraw(request: Request, given: Named) -> Reply:
    """Take back a proposal that you no longer need."""
    return actions.shown(routes.withdraw(request, action_id=given.id))


def list_workflows(request: Request, given: Nothing) -> Reply:
    """The workflows that you may start, each with the JSON Schema of its input."""
    return {"workflows": runs.list_workflows(request)}


def start_workflow(request: Request, given: runs.NewRun) -> Reply:
    """Start a run of a workflow. Follow it with get_run. The same call again within two minutes gives the same run,
    unless you pass a new idempotency_key."""
    given.idempotency_key = given.idempotency_key or reissues.key_for_run(request, given)
    return _run(request, runs.start_run(request, given))


def get_run(request: Request, given: Named) -> Reply:
    """A run's status and result, and the ids of the actions that it has proposed."""
    return _run(request, runs.get_run(request, given.id))


def describe_sources(request: Request, given: Nothing) -> Reply:
    """The tables that you can query, with their columns, and the documents that you can search."""
    require_scope(request, "read")
    return describe(request.user, for_claude=True)


def query_sources(request: Request, given: Query) -> Reply:
    """Run one SELECT, in DuckDB's dialect, on the tables that describe_sources lists."""
    asked = sources.QueryIn.model_validate({**given.model_dump(), "for_claude": True})
    return sources.query_sources(request, asked)


def search_sources(request: Request, given: sources.SearchIn) -> Reply:
    """Find passages in the documents."""
    return sources.search_sources(request, given)


def _run(request: Request, run: Any) -> Reply:
    return {**as_json(runs.RunOut, run, request=request), "url": actions.url_of(run.get_absolute_url())}


TOOLS = {
    tool.function.__name__: tool
    for tool in [
        OwnTool(list_kinds, ("propose",), only_reads=True),
        OwnTool(wait, ("propose", "read"), only_reads=True),
        *(OwnTool(each, ("propose",)) for each in (propose, claim, report, withdraw)),
        OwnTool(start_workflow, ("run",)),
        *(
            OwnTool(each, ("read",), only_reads=True)
            for each in (list_workflows, get_run, describe_sources, query_sources, search_sources)
        ),
    ]
}
