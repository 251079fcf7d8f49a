"""Outside effects that wait for a signature. Django imports this before its apps load, so names load lazily."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from approvals.kinds.base import Kind, Sending
    from approvals.kinds.email import Email
    from approvals.kinds.task import Task
    from approvals.kinds.webhook import Webhook
    from approvals.step import ActionStep

__all__ = ["ActionStep", "Email", "Kind", "Sending", "Task", "Webhook"]

_HOMES = {
    "ActionStep": "step",
    "Email": "kinds.email",
    "Kind": "kinds.base",
    "Sending": "kinds.base",
    "Task": "kinds.task",
    "Webhook": "kinds.webhook",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'approvals' has no attribute {name!r}")
    return getattr(import_module(f"approvals.{_HOMES[name]}"), name)
