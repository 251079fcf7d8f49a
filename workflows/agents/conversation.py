"""An agent's conversation, kept in its branch's state with a key for each message, so that each is stored once.

The keys are a stored format. They begin with `$`, which no workflow's own key can.
"""

from typing import Any, TypedDict

from workflows.definitions.state import State, sheet_of
from workflows.definitions.values import UNSHOWN, encode
from workflows.support import codec

RESULT, ANSWER = "$returned", "$answer"

PREFIX = UNSHOWN + "agent."
# The system prompt, tools and model, as they were at the first turn. Thinking is signed over them.
TERMS = PREFIX + "terms"
CALLS = PREFIX + "calls"
NUDGES = PREFIX + "nudges"
# Followed by a call's fingerprint: what became of the action that it proposed.
PROPOSED = PREFIX + "proposed."


class Call(TypedDict):
    id: str
    tool: str
    arguments: dict[str, Any]
    fingerprint: str
    # False for an unknown tool, and for an action that has already been proposed.
    runs: bool


def keep(state: State, key: str, value: Any) -> Any:
    """Returns the value as later turns will read it, since every turn must send the same."""
    sheet_of(state).put(key, stored := codec.loads(encode(key, value)))
    return stored


def messages(state: State) -> list[dict[str, Any]]:
    return [state.get(_key(index)) for index in range(_length(state))]


def add(state: State, role: str, content: str | list[dict[str, Any]]) -> None:
    keep(state, _key(_length(state)), {"role": role, "content": content})


def turns_taken(state: State) -> int:
    return _length(state) // 2


def running_calls(state: State) -> list[Call]:
    """The latest turn's calls that have a branch each, in the order of those branches."""
    return [call for call in state.get(CALLS) if call["runs"]]


def _length(state: State) -> int:
    length = 0
    while state.has(_key(length)):
        length += 1
    return length


def _key(index: int) -> str:
    return f"{PREFIX}message.{index + 1}"
