"""Outside effects that wait for a signature. Django imports this before its apps load, so names load lazily."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from approvals.kinds.base import Kind, Sending
    from approvals.kinds.email import Email
    from approvals.kinds.task import Task
    from approvals.kinds.tool_call import ToolCall
    from approvals.kinds.webhook import Webhook
    from approvals.step import ActionStep
    from approvals.tool_steps import ServerTools, read_tool

__all__ = ["ActionStep", "Email", "Kind", "Sending", "ServerTools", "Task", "ToolCall", "Webhook", "read_tool"]

_HOMES = {
    "ActionStep": "step",
    "Email": "kinds.email",
    "Kind": "kinds.base",
    "Sending": "kinds.base",
    "ServerTools": "tool_steps",
    "Task": "kinds.task",
    "ToolCall": "kinds.tool_call",
    "Webhook": "kinds.webhook",
    "read_tool": "tool_steps",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'approvals' has no attribute {name!r}")
    return getattr(import_module(f"approvals.{_HOMES[name]}"), name)
