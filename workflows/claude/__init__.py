"""The one place that calls the model."""

from workflows.claude.asking import ask_claude, call_claude
from workflows.claude.client import check, has_claude

__all__ = ["ask_claude", "call_claude", "check", "has_claude"]
