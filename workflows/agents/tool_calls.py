"""One turn's tool calls: a branch for each, and then one message that tells Claude how they all ended."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext_lazy

from workflows.agents import conversation
from workflows.agents.conversation import Call
from workflows.agents.tools import Tool, as_text
from workflows.definitions.joins import join
from workflows.definitions.outcomes import Done, Ended, Fork, Outcome, Start
from workflows.definitions.state import State, sheet_of
from workflows.definitions.steps import Step
from workflows.definitions.values import ACTION
from workflows.support import codec

LAST_TURN = "This is your last turn. Call no more tools. Answer with what you have, and say what is missing."
REPEATED = "You have made this very call already, so nothing new was proposed. How it ended: "

Result = dict[str, Any]


class ToolCalls(Step):
    # Not "parallel", whose first failure would stop the other calls.
    kind = "tools"

    def __init__(self, tools: Sequence[Tool], max_turns: int) -> None:
        super().__init__("tools", self.begin, label=gettext_lazy("Tools"), then="claude")
        self.tools, self.max_turns = {tool.name: tool for tool in tools}, max_turns

    def lanes(self) -> list[list[Step]]:
        return [[tool] for tool in self.tools.values()]

    def plan(self, state: State, blocks: Sequence[Any]) -> list[Call]:
        """Decide which of a reply's `tool_use` blocks get a branch."""
        calls: list[Call] = []
        for block in blocks:
            tool = self.tools.get(self._step_for(block.name))
            mark = tool.fingerprint(block.name, block.input) if tool else ""
            repeated = mark and (state.has(conversation.PROPOSED + mark) or mark in (c["fingerprint"] for c in calls))
            runs = bool(tool and not repeated)
            calls.append(Call(id=block.id, tool=block.name, arguments=block.input, fingerprint=mark, runs=runs))
        return calls

    def begin(self, state: State) -> Outcome:
        starts = [Start(self._step_for(call["tool"])) for call in conversation.running_calls(state)]
        return Fork(starts) if starts else self.resume(state, [])

    def resume(self, state: State, resolution: list[Ended]) -> Outcome:
        ran = list(zip(conversation.running_calls(state), resolution, strict=True))
        if any(self._is_final(call, ended) for call, ended in ran):
            return join(state, [one if self._is_final(call, one) else replace(one, status="done") for call, one in ran])

        results, by_fingerprint = {}, {}
        for call, ended in ran:
            step = self._step_for(call["tool"])
            results[call["id"]] = by_fingerprint[call["fingerprint"]] = _result_of(step, ended)
            if ACTION + step in ended.writes:
                conversation.keep(state, conversation.PROPOSED + call["fingerprint"], results[call["id"]])
            # Claude decides what runs together, so two calls that set one key can't be an error. The later one wins.
            for key, text in ended.writes.items():
                if key != conversation.RESULT:
                    sheet_of(state).put(key, codec.loads(text))

        content = [
            {"type": "tool_result", "tool_use_id": call["id"]}
            | (results.get(call["id"]) or self._not_run(state, call, by_fingerprint))
            for call in state.get(conversation.CALLS)
        ]
        if conversation.turns_taken(state) + 1 >= self.max_turns:
            content.append({"type": "text", "text": LAST_TURN})
        conversation.add(state, "user", content)
        return Done()

    def _step_for(self, called: str) -> str:
        offering = (tool.name for tool in self.tools.values() if tool.offers(called))
        return called if called in self.tools else next(offering, called)

    def _is_final(self, call: Call, ended: Ended) -> bool:
        """A person's no, or their silence, ends the agent as it would any branch. Claude may not work round it."""
        tool = self.tools.get(self._step_for(call["tool"]))
        return (ended.status == "rejected" or ended.spares) and (tool is None or tool.step.required)

    def _not_run(self, state: State, call: Call, this_turn: dict[str, Result]) -> Result:
        if not (mark := call["fingerprint"]):
            return {"content": f"There is no such tool. There are: {', '.join(self.tools)}.", "is_error": True}
        earlier = this_turn.get(mark) or state.get(conversation.PROPOSED + mark)
        return {**earlier, "content": REPEATED + earlier["content"]}


def _result_of(step: str, ended: Ended) -> Result:
    if stored := ended.writes.get(ACTION + step):
        action = codec.plain(stored)
        told = {name: action[name] for name in ("status", "reason", "payload", "result") if action[name]}
        return {"content": as_text(told), "is_error": action["status"] != "completed"}
    if ended.status == "done":
        return {"content": codec.loads(ended.writes[conversation.RESULT]) or "(empty)"}
    return {"content": ended.error, "is_error": True}
