"""The one place that calls the model."""

from workflows.claude.ask import ask_claude, call_claude
from workflows.claude.client import Busy, check, has_claude

__all__ = ["Busy", "ask_claude", "call_claude", "check", "has_claude"]
