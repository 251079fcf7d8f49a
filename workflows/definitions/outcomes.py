"""What a step can tell the engine when it begins or resumes."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True)
class Done:
    goto: str | None = None  # a detour, in place of the step's `then`
    note: str = ""
    undo_when: str = ""  # the run endings, such as "failed", at which `Step.undo` is wanted
    kept: dict[str, str] = field(default_factory=dict)  # going back: the steps to pass over once, and where each led
    rereads: bool = False  # going back for new facts, which take the place of those that the same steps read before


@dataclass(frozen=True)
class Skipped:
    pass


@dataclass(frozen=True)
class Again:
    """Keep what was written and begin this visit to the step once more."""


@dataclass(frozen=True)
class Suspend:
    """Open a wait. Its resolution is passed to `Step.resume`."""

    kind: str
    data: dict[str, Any]
    due_at: datetime | None = None


@dataclass(frozen=True)
class Start:
    """Where a forked branch begins."""

    step: str
    inner: bool = False  # in the forking step's sub-workflow
    item_json: str = ""
    label: str = ""
    row: str = ""  # the item's own evidence, as stored text


@dataclass(frozen=True)
class Fork:
    """Run branches. When all have ended, `Step.resume` is given an `Ended` for each, in order."""

    starts: list[Start]
    concurrency: int | None = None


@dataclass(frozen=True)
class Fail:
    """Fail with no more retries. `spare` leaves the run's finished steps uncompensated."""

    message: str
    spare: bool = False
    passed_up: bool = False  # from a branch, so the message already names its step


@dataclass(frozen=True)
class Rejected:
    message: str


Outcome = Done | Skipped | Again | Suspend | Fork | Fail | Rejected


@dataclass(frozen=True)
class Ended:
    status: str
    error: str
    spares: bool
    writes: dict[str, str] = field(default_factory=dict)  # still encoded
    item_json: str = ""
    label: str = ""
