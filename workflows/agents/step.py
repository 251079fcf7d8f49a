"""An agent is a small sub-workflow, so the engine checkpoints, retries and shows its calls like any other steps.

claude ⇄ tools → a branch for each call
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from workflows.agents import conversation
from workflows.agents.tool_calls import ToolCalls
from workflows.agents.tools import Tool
from workflows.agents.turns import Prompt, Turn
from workflows.claude.schemas import problem_with_output
from workflows.definitions.joins import join
from workflows.definitions.outcomes import Ended, Outcome
from workflows.definitions.state import State
from workflows.definitions.steps import Step, check_name
from workflows.definitions.workflow import Workflow
from workflows.support import codec
from workflows.support.errors import DefinitionError

RETRIES = 3


class AgentStep(Step):
    """Claude calls `tools` until it can answer `prompt`. The answer is stored under `result_key`, or the step's name.

    A tool is a typed function with a docstring, a `Step` around one, or an `ActionStep` around one that drafts an
    action. `retries`, `retry_delay` and `timeout` apply to each call to Claude.
    """

    def __init__(
        self,
        name: str,
        prompt: Prompt,
        tools: Sequence[Callable[..., Any] | Step],
        *,
        system: Prompt = "",
        output: type[BaseModel] | None = None,
        result_key: str | None = None,
        max_turns: int = 10,
        **options: Any,
    ) -> None:
        self.result_key = result_key or check_name(name, "step")
        problems = {
            "prompt and system must be text, or functions of the state": not all(
                isinstance(given, str) or callable(given) for given in (prompt, system)
            ),
            "tools must be a list of one or more": not isinstance(tools, list | tuple) or not tools,
            "output must be a pydantic model class": output is not None
            and not (isinstance(output, type) and issubclass(output, BaseModel)),
            "max_turns must be a whole number, 2 or more": not isinstance(max_turns, int) or max_turns < 2,
        }
        for problem, found in problems.items():
            if found:
                raise DefinitionError(f"Step “{name}”: {problem}.")
        if output and (problem := problem_with_output(output)):
            raise DefinitionError(f"Step “{name}”: {problem}.")

        def take(*names: str) -> dict[str, Any]:
            return {key: value for key in names if (value := options.pop(key, None)) is not None}

        tool_calls = ToolCalls([tool if isinstance(tool, Tool) else Tool(tool) for tool in tools], max_turns)
        if len(tool_calls.tools) < len(tools):
            raise DefinitionError(f"Step “{name}”: two of its tools have the same name.")
        per_turn = {"retries": RETRIES, **take("retries", "retry_delay", "timeout")}
        turn = Turn(prompt, system, tool_calls, output, take("model", "effort", "max_tokens"), **per_turn)
        super().__init__(name, Workflow(name, [turn, tool_calls]), **options)

    def resume(self, state: State, resolution: list[Ended]) -> Outcome:
        [loop] = resolution
        if loop.status == "done":
            state.set(self.result_key, codec.loads(loop.writes[conversation.ANSWER]))
        own = (conversation.PREFIX, conversation.ANSWER)
        shared = {key: text for key, text in loop.writes.items() if not key.startswith(own) and key != self.result_key}
        return join(state, [replace(loop, writes=shared)])
