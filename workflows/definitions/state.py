"""The state that a step reads and writes.

Values are held encoded and decoded afresh for each attempt. So a failed attempt leaves no trace, and a value changed
in place is noticed, by encoding it again, and stored like one that was set.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from workflows.definitions.evidence import Evidence
from workflows.support import clock, codec
from workflows.support.errors import PermanentError
from workflows.support.people import User
from workflows.support.redaction import storable

if TYPE_CHECKING:
    from workflows.engine.position import Position
    from workflows.models import Run

MAX_VALUE_BYTES = 5_000_000
INPUT, RESULT, ITEM, ACTION = "$input", "$result", "$item", "$action:"
# Begins the keys of a step's own bookkeeping, which pages leave out.
UNSHOWN = "$$"
# Before a key: its value is an answer that one foreach item asked for, and is that item's alone.
ASKED = "$$asked:"
# Before a branch's id: the steps that it is to pass over, having gone back.
KEPT = "$$kept:"
KEYED = {"kind": "keyed"}
_IMMUTABLE = (str, int, float, bool, type(None), Decimal, datetime)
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


def shown_key(key: str) -> str:
    return key.removeprefix("$")


def encode(key: str, value: Any) -> str:
    """A value's stored form, or a failure that names its key."""
    try:
        text = codec.dumps(value)
    except codec.Unstorable as error:
        message = _("The value of “%(key)s” can't be stored. %(cause)s")
        raise PermanentError(message % {"key": shown_key(key), "cause": error}) from None
    if len(text) > MAX_VALUE_BYTES // 4 and len(text.encode()) > MAX_VALUE_BYTES:
        message = _("The value of “%(key)s” is larger than %(limit)d MB. Keep it elsewhere and store its address.")
        raise PermanentError(message % {"key": shown_key(key), "limit": MAX_VALUE_BYTES // 1_000_000})
    return text


def decode(key: str, text: str) -> Any:
    try:
        return codec.loads(text)
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        message = _("The value of “%(key)s” can't be read back, because its class has moved or changed: %(cause)s")
        raise PermanentError(message % {"key": shown_key(key), "cause": error}) from None


class State:
    # So that `state.total = 5`, which nothing would store, is an error.
    __slots__ = ("_evidence", "_now", "_position", "_read", "_reasons", "_stored", "_values", "_warnings", "_written")

    def __init__(self, position: "Position") -> None:
        self._position = position
        self._stored: Mapping[str, str] = position.values
        self._values: dict[str, Any] = {}
        self._written: set[str] = set()
        self._read: dict[str, None] = {}
        self._warnings: list[str] = []
        self._evidence: list[Evidence] = []
        self._reasons: list[dict[str, Any]] = []
        self._now = clock.now()

    def get(self, key: str, default: Any = None) -> Any:
        self._read[key] = None
        if key not in self._values and key in self._stored:
            self._values[key] = decode(key, self._stored[key])
        return self._values.get(key, default)

    def has(self, key: str) -> bool:
        self._read[key] = None
        return key in self._values or key in self._stored

    def set(self, key: str, value: Any) -> None:
        if not isinstance(key, str) or _BAD_KEY.search(key):
            raise PermanentError(_("A state key must be text that doesn't start with $, not %(key)r.") % {"key": key})
        self._put(key, value)

    @property
    def input(self) -> dict[str, Any]:
        return self.get(INPUT)

    @property
    def result(self) -> Any:
        return self.get(RESULT)

    @result.setter
    def result(self, value: Any) -> None:
        self._put(RESULT, value)

    @property
    def item(self) -> Any:
        """Inside a foreach, the item being worked on."""
        return self.get(ITEM)

    @property
    def run(self) -> "Run":
        return self._position.run

    @property
    def user(self) -> User:
        return self.run.requester

    @property
    def now(self) -> datetime:
        """When this attempt began, in the requester's zone."""
        return self._now.astimezone(self.user.zone)

    @property
    def idempotency_key(self) -> str:
        """The same for every attempt at this step, visit and item, and for nothing else."""
        branch = self._position.branch
        if KEYED not in self._reasons:
            self._reasons.append(KEYED)  # A step that takes it changes something, and is never repeated on purpose.
        return sha256(f"{self.run.public_id}/{branch.pk}/{branch.step}/{branch.visit}".encode()).hexdigest()[:32]

    def warn(self, message: Any) -> None:
        self._warnings.append(str(message))

    @property
    def warnings(self) -> list[str]:
        return [*self._position.warnings(), *self._new_warnings()]

    @property
    def failed_steps(self) -> list[str]:
        """The optional steps that failed, so that the run went on without them."""
        return self._position.failed_steps()

    def failure(self, step: str) -> str:
        """Why that optional step failed. Empty if it has not."""
        return self._position.failure(step)

    def add_evidence(self, evidence: Evidence | None = None, /, **fields: Any) -> Evidence:
        self._evidence.append(Evidence.model_validate(fields if evidence is None else evidence))
        return self._evidence[-1]

    @property
    def evidence(self) -> list[Evidence]:
        """What this step and those before it found. Where a query was repeated, only its latest result."""
        found = [*self._position.evidence(), *self._evidence]
        return list({one.question if one.query else id(one): one for one in found}.values())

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
        self._position.spend(input_tokens, output_tokens, cost, model=model, prompt=prompt, reply=reply)

    def check_budget(self) -> None:
        """Stop the run if it has spent more than its workflow allows."""
        self._position.check_budget()

    def action(self, step: str) -> ActionResult | None:
        """How that step's latest action ended, or None if there has been none."""
        return self.get(ACTION + step)

    # The rest is for the engine and for kinds of step, not for workflow authors.

    def record_action(self, step: str, result: ActionResult) -> None:
        self._put(ACTION + step, result)

    @property
    def seconds_left(self) -> float | None:
        """Of the step's own timeout, if it has one."""
        step = self._position.step
        return step.timeout - (clock.now() - self._now).total_seconds() if step and step.timeout else None

    def _shown(self, text: str) -> str:
        """A message as it is stored, for people to read."""
        return storable(self._position.mask.text(text))

    def _new_warnings(self) -> list[str]:
        return [self._shown(text)[:2000] for text in self._warnings]

    @property
    def _workflow(self) -> Any:
        return self._position.workflow

    def _put(self, key: str, value: Any) -> None:
        self._values[key] = value
        self._written.add(key)

    def _writes(self) -> dict[str, str]:
        writes = {}
        for key, value in self._values.items():
            if key in self._written:
                writes[key] = encode(key, value)
            elif not isinstance(value, _IMMUTABLE) and (text := encode(key, value)) != self._stored[key]:  # noqa: SIM102
                # A class that has gained a field encodes differently though nobody touched the value.
                if text != encode(key, codec.loads(self._stored[key])):
                    writes[key] = text
        return writes

    @contextmanager
    def _explaining(self) -> Iterator[dict[str, Any]]:
        """Note what a condition or route read, so that the run's page can say why it chose as it did."""
        self._read = {}
        reason: dict[str, Any] = {}
        yield reason
        read = {shown_key(key): self._shown(repr(self.get(key)))[:120] for key in list(self._read)[:8]}
        self._reasons.append({**reason, "read": read})
