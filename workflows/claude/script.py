"""Scripted replies, for `workflows.testing`. Only the exchange with the API is replaced."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock

from django.test import override_settings
from pydantic_core import to_json, to_jsonable_python

from workflows.claude.ask import readable
from workflows.claude.client import Exchange
from workflows.support.errors import PermanentError
from workflows.support.ids import new_public_id


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]


def use_tool(name: str, /, **arguments: Any) -> ToolUse:
    """The reply in which Claude calls one of an agent's tools."""
    return ToolUse(name, to_jsonable_python(arguments))


@contextmanager
def script_claude(*replies: Any) -> Iterator[list[str]]:
    """Answer each call to Claude with the next reply, and give the list of prompts that were sent.

    A reply is text, a pydantic model or a dict, `use_tool(…)` or a list of them, an exception to raise, or a function
    from the prompt to one of those.
    """
    from anthropic.types import Message

    left, prompts = deque(replies), list[str]()

    def complete(exchange: Exchange, within: float) -> Message:
        said = [exchange.request.get("system", ""), *(turn["content"] for turn in exchange.request["messages"])]
        prompts.append("\n\n".join(filter(None, map(readable, said))))
        if not left:
            raise PermanentError("script_claude has no reply left.")
        reply = left.popleft()
        reply = reply(prompts[-1]) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        exchange.billable = Message.model_validate(_message(reply, exchange.request["model"]))
        return exchange.billable

    with override_settings(ANTHROPIC_API_KEY="scripted-replies"), mock.patch.object(Exchange, "complete", complete):
        yield prompts
    # Said here too, since a workflow may go on without Claude, and so hide it.
    assert len(prompts) <= len(replies), f"script_claude had no reply left for: {prompts[len(replies)]}"


def _message(reply: Any, model: str) -> dict[str, Any]:
    calls = [each for each in (reply if isinstance(reply, list) else [reply]) if isinstance(each, ToolUse)]
    uses = [{"type": "tool_use", "id": new_public_id(), "name": call.name, "input": call.arguments} for call in calls]
    return {
        "id": new_public_id(),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": uses or [{"type": "text", "text": reply if isinstance(reply, str) else to_json(reply).decode()}],
        "stop_reason": "tool_use" if uses else "end_turn",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
