"""Evidence: a tool's result with its query, source and time, and the means to ask the same thing again."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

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
        within = self.result.get("within") if isinstance(self.result, dict) else None
        return self.tool, self.source, self.query, codec.dumps([self.params, within] if within else self.params)


class Stored(NamedTuple):
    """Evidence as text, with the little that can be needed without reading that text."""

    question: tuple[str, str, str, str]
    text: str

    @classmethod
    def of(cls, evidence: Evidence) -> "Stored":
        return cls(evidence.question, codec.dumps(dict(evidence)))

    @property
    def tool(self) -> str:
        return self.question[0]


Found = TypeVar("Found", Evidence, Stored)


def latest(found: Iterable[Found]) -> list[Found]:
    """Of a query that was repeated, only its last result."""
    return list({one.question if one.question[2] else place: one for place, one in enumerate(found)}.values())


Rereader = Callable[[User, Evidence], Evidence]

_rereaders: dict[str, Rereader] = {}


def register(tool: str, rereader: Rereader) -> None:
    """Say how to run a tool's query again, on fresh data, with that user's permissions."""
    _rereaders[tool] = rereader


def can_reread(evidence: Evidence | Stored) -> bool:
    return evidence.tool in _rereaders


def reread(user: User, evidence: Evidence) -> Evidence:
    return _rereaders[evidence.tool](user, evidence)
