"""Evidence: a tool's result with its query, source and time, and the means to ask the same thing again."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from workflows.support import clock, codec
from workflows.support.people import User


class Evidence(BaseModel):
    """What a tool was asked and what it answered.

    Pages draw a `result` of `{"columns": [...], "rows": [[...]]}` as a table, one of
    `{"hits": [{"source", "page", "text", "url"}]}` as passages, and anything else as JSON.
    """

    model_config = ConfigDict(extra="forbid")

    tool: str = ""
    query: str = ""
    params: Any = None
    result: Any = None
    source: str = ""
    version: str = ""
    place: str = ""
    url: str = ""
    at: datetime = Field(default_factory=clock.now)

    @property
    def question(self) -> tuple[str, str, str, str]:
        """The same for every reading of the same thing."""
        return self.tool, self.source, self.query, codec.dumps(self.params)


Replay = Callable[[User, Evidence], Evidence]

_replays: dict[str, Replay] = {}


def replays(tool: str) -> Callable[[Replay], Replay]:
    """Register how to run a tool's query again, on fresh data, with that user's permissions."""

    def register(function: Replay) -> Replay:
        _replays[tool] = function
        return function

    return register


def can_replay(evidence: Evidence) -> bool:
    return evidence.tool in _replays


def replay(user: User, evidence: Evidence) -> Evidence:
    return _replays[evidence.tool](user, evidence)
