from typing import Any, ClassVar

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import Field, JsonValue

from approvals.kinds.base import Kind, OutcomeUnknown, ReportedFailure, Sending
from approvals.kinds.calls import in_one_line
from approvals.models import Action, Tool, Version
from approvals.tools import catalog, client
from workflows.definitions.evidence import Evidence
from workflows.support import codec
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.people import User
from workflows.support.refusals import Invalid

SECONDS = 300


class ToolCall(
    Kind, name="tool_call", label=gettext_lazy("Tool call"), locked=["server", "tool"], timeout=SECONDS + 60
):
    """Calls a tool of a registered MCP server."""

    card_template: ClassVar[str] = "approvals/cards/call.html"
    result_template: ClassVar[str] = "approvals/results/tool_call.html"
    marks_point_of_no_return: ClassVar[bool] = True

    server: str = Field(max_length=100, description="The name under which an admin registered it.")
    tool: str = Field(max_length=200)
    arguments: dict[str, JsonValue] = {}

    def resolve(self, requester: User) -> dict[str, Any]:
        tool = catalog.get(self.server, self.tool)
        catalog.check_arguments(tool, self.arguments)
        return _identity(tool)

    def preview(self) -> str:
        return in_one_line(f"{self.server} · {self.tool}", self.arguments)

    def recipients(self) -> list[str]:
        return [self.server]

    def risk(self) -> str:
        return tool.risk if (tool := catalog.find(self.server, self.tool)) else "high"

    def consequence(self) -> str:
        return _("Approve and call %(endpoint)s") % {"endpoint": self.tool}

    def _schemas(self) -> dict[str, dict[str, Any]]:
        return {"arguments": tool.definition["inputSchema"] if (tool := catalog.find(self.server, self.tool)) else {}}

    def _rests_on(self) -> list[Evidence]:
        return [catalog.as_evidence(catalog.get(self.server, self.tool))]

    def execute(self, sending: Sending) -> dict[str, Any]:
        tool = catalog.find(self.server, self.tool)
        if not tool or _identity(tool) != self.destination:
            raise PermanentError(_("The tool or its server was removed or replaced after this was proposed."))
        approved = _signed_definition(Action.objects.get(public_id=sending.idempotency_key).current)
        try:
            catalog.check_arguments(tool, self.arguments)
            with catalog.connected(tool.server) as session:
                if session.definitions.get(self.tool) != approved:
                    # The catalog knows by now, so the gate will return it to its reviewers.
                    raise TemporaryError(_("The tool's definition has changed."))
                sending.pass_point_of_no_return()
                answer = session.call(self.tool, self.arguments, SECONDS)
        except Invalid as error:
            raise PermanentError(str(error)) from None
        except client.NoAnswer as error:
            raise OutcomeUnknown(str(error)) from None
        if answer.is_error:
            raise ReportedFailure(answer.text)
        return answer.result


def tool_has_changed(action: Action) -> bool:
    if action.kind != ToolCall.kind_name or not (signed := _signed_definition(action.current)):
        return False
    tool = catalog.find(action.current.payload["server"], action.current.payload["tool"])
    return not tool or tool.definition != signed


def _signed_definition(version: Version) -> dict[str, Any] | None:
    """Ours comes after any that an agent supplied."""
    found = map(codec.plain, reversed(version.grounds["evidence"] if version.is_intact else []))
    return next((each["result"] for each in found if each["tool"] == catalog.DEFINITION), None)


def _identity(tool: Tool) -> dict[str, str]:
    return {"host": tool.server.place, "fingerprint": tool.server.public_id}
