"""Registered servers' tools, as a workflow's author uses them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from approvals import models, signing
from approvals.kinds.tool_call import ToolCall
from approvals.models.tools import JOINER
from approvals.step import ActionStep
from approvals.tools import catalog, readings
from workflows.agents import tools as agents
from workflows.definitions.evidence import Evidence
from workflows.definitions.outcomes import Done, Outcome
from workflows.definitions.state import State
from workflows.support import past
from workflows.support.errors import PermanentError
from workflows.support.refusals import Invalid


def read_tool(state: State, server: str, tool: str, arguments: dict[str, Any] | None = None) -> Evidence:
    """Call a tool that an admin marked as reading. The result is its structured content, or else its text."""
    if past.current():
        asked = (f"{server} · {tool}", tool, arguments or {})
        if recalled := past.recalled(lambda one: (one.source, one.query, one.params) == asked):
            return state.add_evidence(recalled)
        raise past.not_kept()
    try:
        answer = readings.read(found := catalog.get(server, tool), arguments or {})
    except Invalid as error:
        raise PermanentError(str(error)) from None
    if answer.is_error:
        raise PermanentError(answer.text)
    return state.add_evidence(readings.as_evidence(found, arguments or {}, answer.value))


class ServerTools(agents.Tool):
    """A registered server's tools, or `only` some, for an `AgentStep`. Those not marked as reading are proposed.

    Which is which is looked up at each turn, so a tool that has lost its mark is proposed from then on.
    """

    def __init__(self, server: str, only: Sequence[str] = (), **options: Any) -> None:
        def draft(state: State) -> ToolCall:
            """Proposes the call."""
            name, arguments = agents.take_call(state)
            return ToolCall(server=server, tool=self._called(name).name, arguments=arguments)

        self.only = [only] if isinstance(only, str) else list(only)
        super().__init__(ActionStep(server, draft, **options))
        self.step.function = draft

    def definitions(self) -> list[dict[str, Any]]:
        try:
            for name in self.only if self._offered() else [*self.only, ""]:
                catalog.get(self.name, name)
        except Invalid as error:
            raise PermanentError(str(error)) from None
        return [
            agents.definition(
                name, tool.definition.get("description", ""), tool.definition["inputSchema"], not tool.reads
            )
            for name, tool in self._offered().items()
        ]

    def offers(self, name: str) -> bool:
        return name.startswith(self.name + JOINER)

    def fingerprint(self, name: str, arguments: dict[str, Any]) -> str:
        tool = self._offered().get(name)
        return "" if tool and tool.reads else agents.fingerprint(name, json.dumps(arguments, sort_keys=True))

    def begin(self, state: State) -> Outcome:
        call = agents.call_of(state)
        tool = self._called(call["tool"])
        # One that was planned as a proposal stays one, however it is marked by now.
        if call["fingerprint"]:
            return super().begin(state)
        agents.tell_claude(state, read_tool(state, self.name, tool.name, agents.take_call(state)[1]))
        return Done()

    def _called(self, name: str) -> models.Tool:
        if tool := self._offered().get(name):
            return tool
        raise PermanentError(_("There is no tool called “%(name)s”.") % {"name": name})

    def _offered(self) -> dict[str, models.Tool]:
        found = models.Tool.objects.filter(server__name=self.name).select_related("server")
        return {_for_claude(tool.full_name): tool for tool in found if tool.name in self.only or not self.only}


def _for_claude(name: str) -> str:
    """MCP allows longer names than Claude does, and more characters."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]
    return name if plain == name else f"{plain[:55]}_{signing.digest(name)[:8]}"
