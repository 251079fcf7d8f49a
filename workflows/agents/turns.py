"""One call to Claude, which asks for tools, announces a plan or answers."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import BaseModel

from workflows.agents import conversation, plans
from workflows.agents.tool_calls import ToolCalls
from workflows.claude.ask import answer_in, call_claude, text_of
from workflows.claude.guidance import guided
from workflows.definitions.outcomes import Done, Outcome
from workflows.definitions.shapes import END
from workflows.definitions.state import State, sheet_of
from workflows.definitions.steps import Detour, Step
from workflows.support.coroutines import call
from workflows.support.errors import PermanentError
from workflows.support.redaction import storable

Prompt = str | Callable[[State], str]

MOST_NUDGES = 2
NUDGE = "You said what you would do, but called no tool. Do it now or, if you have finished, give your whole answer."


class Turn(Step):
    def __init__(
        self,
        prompt: Prompt,
        system: Prompt,
        tool_calls: ToolCalls,
        output: type[BaseModel] | None,
        asking: dict[str, Any],
        **options: Any,
    ) -> None:
        super().__init__("claude", self.begin, label="Claude", max_visits=tool_calls.max_turns, **options)
        self.prompt, self.system, self.tool_calls, self.output, self.asking = prompt, system, tool_calls, output, asking

    def detours(self) -> list[Detour]:
        return [Detour("nudged", self.name), Detour("answered", END)]

    def begin(self, state: State) -> Outcome:
        terms = state.get(conversation.TERMS) or self._open(state)
        reply = call_claude(state, conversation.messages(state), output=self.output, **terms)
        # The API sometimes gives an empty text block, and refuses to be given one back.
        blocks = [block for block in reply.content if block.type != "text" or block.text.strip()]
        conversation.add(state, "assistant", [block.to_dict(mode="json") for block in blocks])
        turns = conversation.turns_taken(state)
        is_last = turns >= self.tool_calls.max_turns

        if asked := [block for block in blocks if block.type == "tool_use"]:
            if is_last:
                message = _("It was still calling tools after %(count)d turns, which is its limit (max_turns).")
                raise PermanentError(message % {"count": turns})
            conversation.keep(state, conversation.CALLS, self.tool_calls.plan(state, asked))
            return Done()

        if not self.output and plans.only_announces(text_of(reply)):
            nudges = state.get(conversation.NUDGES, 0)
            if nudges < MOST_NUDGES and not is_last:
                conversation.keep(state, conversation.NUDGES, nudges + 1)
                conversation.add(state, "user", NUDGE)
                return Done(goto=self.name, note=_("It only announced a plan, so it was asked to carry it out."))
            state.warn(_("Claude's answer reads like a plan that it did not carry out."))
        elif is_last and turns > 1:
            state.warn(_("Claude used all of its %(count)d turns, so its answer may be partial.") % {"count": turns})
        sheet_of(state).put(conversation.ANSWER, answer_in(reply, self.output))
        return Done(goto=END)

    def _open(self, state: State) -> Any:
        """Fix what every turn must send alike, whatever the clock, the state or a deploy changes later."""
        prompt, system = (call(given, state) if callable(given) else given for given in (self.prompt, self.system))
        if not (isinstance(prompt, str) and prompt.strip() and isinstance(system, str)):
            raise PermanentError(_("Its prompt and its system prompt must be text, and the prompt can't be empty."))
        prompt, system = (storable(sheet_of(state).place.mask.for_claude(text)) for text in (prompt, system))
        conversation.add(state, "user", prompt)
        tools = [each for tool in self.tool_calls.tools.values() for each in tool.definitions()]
        terms = {"system": guided(state, system), "tools": tools, "model": settings.COUNTERSIGN_MODEL, **self.asking}
        return conversation.keep(state, conversation.TERMS, terms)
