"""Durable workflows. The names in `__all__` are the public API; everything else may change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workflows.agents.step import AgentStep
from workflows.definitions.evidence import Evidence
from workflows.definitions.forks import ForEachStep, Parallel
from workflows.definitions.pauses import QuestionStep, SleepStep
from workflows.definitions.shapes import END
from workflows.definitions.state import State
from workflows.definitions.steps import ConditionalStep, Route, Step
from workflows.definitions.workflow import Workflow
from workflows.support.errors import DefinitionError, MissingInput, PermanentError, TemporaryError
from workflows.support.refusals import Invalid

if TYPE_CHECKING:
    from workflows.claude import Busy, ask_claude, has_claude
    from workflows.engine.earlier_runs import earlier_state
    from workflows.files.file import File
    from workflows.notices.sender import notify
    from workflows.sources.tools import describe_sources, events, has_calendar, query, search
    from workflows.sources.weather import read_weather
    from workflows.support.people import speaking_as
    from workflows.todos.tool import read_todos

__all__ = [
    "END",
    "AgentStep",
    "Busy",
    "ConditionalStep",
    "DefinitionError",
    "Evidence",
    "File",
    "ForEachStep",
    "Invalid",
    "MissingInput",
    "Parallel",
    "PermanentError",
    "QuestionStep",
    "Route",
    "SleepStep",
    "State",
    "Step",
    "TemporaryError",
    "Workflow",
    "ask_claude",
    "describe_sources",
    "earlier_state",
    "events",
    "has_calendar",
    "has_claude",
    "notify",
    "query",
    "read_todos",
    "read_weather",
    "search",
    "speaking_as",
]

# Tools need Django's models, which don't exist yet when this package is first imported.
_TOOLS = {
    "Busy": "workflows.claude",
    "File": "workflows.files.file",
    "ask_claude": "workflows.claude",
    "has_claude": "workflows.claude",
    "notify": "workflows.notices.sender",
    "earlier_state": "workflows.engine.earlier_runs",
    "speaking_as": "workflows.support.people",
    "read_weather": "workflows.sources.weather",
    "read_todos": "workflows.todos.tool",
    "describe_sources": "workflows.sources.tools",
    "events": "workflows.sources.tools",
    "has_calendar": "workflows.sources.tools",
    "query": "workflows.sources.tools",
    "search": "workflows.sources.tools",
}


def __getattr__(name: str) -> Any:
    if name not in _TOOLS:
        raise AttributeError(f"module 'workflows' has no attribute {name!r}")
    return getattr(import_module(_TOOLS[name]), name)
