"""What caused an action: the message that it answers, or else what its run was given."""

from dataclasses import dataclass, field
from typing import Any

from approvals.models import Action
from workflows.engine import access
from workflows.engine.masks import Mask
from workflows.support.people import User
from workflows.triggers.mailboxes import threads
from workflows.triggers.models import Arrival


@dataclass(frozen=True)
class Cause:
    given: dict[str, Any]
    arrival: Arrival | None = None
    newer: list[Arrival] = field(default_factory=list)

    @property
    def is_mail(self) -> bool:
        return bool(self.arrival and self.arrival.is_mail)


def with_files(action: Action, user: User) -> list[Any]:
    """All of the action whose files they may download, given that they may see it."""
    cause = cause_of(action, user)
    return [*(version.payload for version in action.versions.all()), cause and cause.given]


def cause_of(action: Action, user: User) -> Cause | None:
    run = action.run
    if not run or action.is_for_admins or not access.sees_values(user, run):
        return None
    arrival = Arrival.behind(run)
    if arrival and arrival.is_mail:
        newer = list(threads.newer_than(arrival)[: threads.MOST_SHOWN]) if action.is_open else []
        return Cause(arrival.plain_input, arrival, newer)
    # What the draft only repeats would be one more thing to read.
    repeated: list[Any] = [*action.versions.earliest("number").payload.values(), None, "", [], {}]
    given = {name: value for name, value in Mask(run).plain(run.input_json).items() if value not in repeated}
    return Cause(given, arrival) if given else None
