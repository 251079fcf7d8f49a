"""The state that a step reads and writes, as a workflow's author sees it."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from workflows.definitions.evidence import Evidence, latest
from workflows.definitions.outcomes import Ended
from workflows.definitions.values import ACTION, INPUT, ITEM, RESULT
from workflows.definitions.worksheet import Place, Worksheet
from workflows.support import codec, past
from workflows.support.errors import PermanentError
from workflows.support.people import User

if TYPE_CHECKING:
    from workflows.models import Run

KEYED = {"kind": "keyed"}
# The engine's own keys, and characters that no database stores.
_BAD_KEY = re.compile(r"^\$|[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class ActionResult:
    """How an action ended. `payload` is the last version, so it has the reviewer's edits."""

    id: str
    status: str
    payload: Any
    result: Any
    reason: str


@dataclass(frozen=True)
class ItemOutcome:
    """How one item of a foreach ended. If it proposed actions, `status` and `reason` are those of the last."""

    item: Any
    label: str
    status: str
    reason: str
    value: Any


class State:
    # So that `state.total = 5`, which nothing would store, is an error.
    __slots__ = ("_sheet",)

    def __init__(self, place: Place) -> None:
        self._sheet = Worksheet(place)

    def get(self, key: str, default: Any = None) -> Any:
        return self._sheet.get(key, default)

    def has(self, key: str) -> bool:
        return self._sheet.has(key)

    def set(self, key: str, value: Any) -> None:
        if not isinstance(key, str) or _BAD_KEY.search(key):
            raise PermanentError(_("A state key must be text that doesn't start with $, not %(key)r.") % {"key": key})
        self._sheet.put(key, value)

    @property
    def input(self) -> dict[str, Any]:
        return self.get(INPUT)

    @property
    def result(self) -> Any:
        return self.get(RESULT)

    @result.setter
    def result(self, value: Any) -> None:
        self._sheet.put(RESULT, value)

    @property
    def item(self) -> Any:
        """Inside a foreach, the item being worked on."""
        return self.get(ITEM)

    @property
    def run(self) -> "Run":
        return self._sheet.place.run

    @property
    def user(self) -> User:
        return self.run.requester

    @property
    def now(self) -> datetime:
        """When this attempt began, in the requester's zone."""
        return (then.when if (then := past.current()) else self._sheet.began).astimezone(self.user.zone)

    @property
    def idempotency_key(self) -> str:
        """The same for every attempt at this step, visit and item, and for nothing else."""
        branch = self._sheet.place.branch
        if (then := past.current()) and not then.is_drafting:
            raise past.changes_something()
        if KEYED not in self._sheet.reasons:
            # A step that takes it changes something, and is never repeated on purpose.
            self._sheet.reasons.append(KEYED)
        return sha256(f"{self.run.public_id}/{branch.pk}/{branch.step}/{branch.visit}".encode()).hexdigest()[:32]

    def warn(self, message: Any) -> None:
        self._sheet.warnings.append(str(message))

    @property
    def warnings(self) -> list[str]:
        return [*self._sheet.place.warnings(), *self._sheet.shown_warnings()]

    @property
    def failed_steps(self) -> list[str]:
        """The optional steps that failed, so that the run went on without them."""
        return self._sheet.place.failed_steps()

    def failure(self, step: str) -> str:
        """Why that optional step failed. Empty if it has not."""
        return self._sheet.place.failure(step)

    def add_evidence(self, evidence: Evidence | None = None, /, **fields: Any) -> Evidence:
        self._sheet.evidence.append(Evidence.model_validate(fields if evidence is None else evidence))
        return self._sheet.evidence[-1]

    @property
    def evidence(self) -> list[Evidence]:
        """What this step and those before it found. Where a query was repeated, only its latest result."""
        return latest([*self._sheet.place.evidence(), *self._sheet.evidence])

    def add_usage(
        self,
        input_tokens: int = 0,
        output_tokens: int = 0,
        cost: Decimal | float = 0,
        *,
        model: str = "",
        prompt: str = "",
        reply: str = "",
    ) -> None:
        """Count spending, in tokens and US dollars. It is stored at once, so it counts even if the attempt fails."""
        self._sheet.place.spend(input_tokens, output_tokens, cost, model=model, prompt=prompt, reply=reply)

    def check_budget(self) -> None:
        """Stop the run if it has spent more than its workflow allows."""
        self._sheet.place.check_budget()

    def action(self, step: str) -> ActionResult | None:
        """How that step's latest action ended, or None if there has been none."""
        return self.get(ACTION + step)

    def outcomes(self, step: str) -> list[ItemOutcome]:
        """How each item of that foreach ended, the last time that it ran."""
        return [_outcome(ended) for ended in self._sheet.place.items_of(step)]


def _outcome(ended: Ended) -> ItemOutcome:
    actions = [codec.loads(text) for key, text in ended.writes.items() if key.startswith(ACTION)]
    status, reason = {"done": "completed", "stopped": "cancelled"}.get(ended.status, ended.status), ended.error
    if actions and (ended.status == "done" or actions[-1].status != "completed"):
        status, reason = actions[-1].status, actions[-1].reason
    value = codec.loads(ended.writes.get(RESULT, "null")) if ended.status == "done" else None
    return ItemOutcome(codec.loads(ended.item_json), ended.label, status, reason, value)


def sheet_of(state: State) -> Worksheet:
    """For the engine and for kinds of step, not for workflow authors."""
    return state._sheet
