"""A kind of action: a pydantic model of its payload that knows how to carry itself out."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, PrivateAttr

from approvals.models.policies import FOR_ADMINS, KIND_LABELS, LEFT_TO_PROPOSER
from workflows.definitions.evidence import Evidence
from workflows.definitions.steps import Seconds, to_seconds
from workflows.support.errors import DefinitionError, PermanentError
from workflows.support.people import User


@dataclass
class Sending:
    """What a kind is told about the action that it is carrying out."""

    # The action's id. It is the same on every try, so give it to any service that can refuse a duplicate.
    idempotency_key: str
    requester: User
    approvers: list[User]
    run_id: str = ""
    # Set this to have a sentence shown with the completed action.
    note: str = ""
    # What has been reported. After `later`, the next try starts with those who are dealt with: leave them out.
    recipients: list[dict[str, str]] = field(default_factory=list)
    pass_point_of_no_return: Callable[[], None] = lambda: None

    def report(self, recipient: str, *, accepted: bool, detail: str = "", later: bool = False) -> None:
        """Keep one recipient's result, whether or not the call goes on to succeed. `later` asks for another try."""
        status = "accepted" if accepted else "deferred" if later else "refused"
        self.recipients.append({"recipient": recipient, "status": status, "detail": detail})


class OutcomeUnknown(Exception):
    """The call may or may not have had its effect. Any unexpected exception means the same."""


class ReportedFailure(PermanentError):
    """The call was made and says that it failed, which does not show that it did nothing."""


class Kind(BaseModel):
    """Subclass as `class Refund(Kind, name="refund")`.

    `label` is what pages show, `locked` fields cannot be edited, and `timeout` is the seconds that a call may take.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_by_name=True)

    kind_name: ClassVar[str] = ""
    kind_label: ClassVar[Any] = ""
    locked_fields: ClassVar[tuple[str, ...]] = ()
    call_seconds: ClassVar[float] = 60
    card_template: ClassVar[str] = "approvals/cards/fields.html"
    result_template: ClassVar[str] = "approvals/results/fields.html"
    # Whether `execute` calls `pass_point_of_no_return` itself. Otherwise that point is passed before it starts.
    marks_point_of_no_return: ClassVar[bool] = False
    _is_left_to_proposer: ClassVar[bool] = False
    _is_for_admins: ClassVar[bool] = False

    _destination: dict[str, Any] = PrivateAttr(default_factory=dict)

    def __init_subclass__(
        cls, name: str = "", label: Any = "", locked: Sequence[str] = (), timeout: Seconds | None = None, **options: Any
    ) -> None:
        super().__init_subclass__(**options)
        if clashes := sorted(name for name in cls.__annotations__ if name in _METHODS):
            raise DefinitionError(f"{cls.__name__} cannot have a field named {clashes[0]!r}: every kind has one.")

    @classmethod
    def __pydantic_init_subclass__(
        cls, name: str = "", label: Any = "", locked: Sequence[str] = (), timeout: Seconds | None = None, **options: Any
    ) -> None:
        if not re.fullmatch(r"[\w-]{1,64}", name):
            raise DefinitionError(f'Give the kind a name of up to 64 letters: class {cls.__name__}(Kind, name="…").')
        if cls.execute is Kind.execute:
            raise DefinitionError(f"The kind {name!r} needs an execute method.")
        locked = [locked] if isinstance(locked, str) else locked
        if unknown := [field for field in locked if field not in cls.model_fields]:
            raise DefinitionError(f"The kind {name!r} locks {unknown[0]!r}, which is not one of its fields.")
        cls.kind_name, cls.kind_label = name, label or name.replace("_", " ").capitalize()
        cls.locked_fields = (*cls.locked_fields, *locked)
        if timeout is not None:
            cls.call_seconds = to_seconds(timeout, f"The timeout of the kind {name!r}")
        if not cls.__module__.startswith("approvals."):  # Users have no apps.py in which to register theirs.
            register(cls)

    def __getitem__(self, name: str) -> Any:
        return dict(self)[name]

    @property
    def destination(self) -> dict[str, Any]:
        """What `resolve` returned when this version was made."""
        return self._destination

    def resolve(self, requester: User) -> dict[str, Any]:
        """Whatever else decides where this goes, as JSON, to be shown and signed. Raise ValueError to refuse."""
        return {}

    def preview(self) -> str:
        """One line for the inbox. The card shows every field as well."""
        return str(self.kind_label)

    def recipients(self) -> list[str]:
        """Whom it reaches. Policies test these, and check the domain of each email address."""
        return []

    def risk(self) -> str:
        """One of "low", "medium" and "high". A rule approves only low risk."""
        return "high"

    def consequence(self) -> str:
        """The words on the approve button."""
        return _("Approve and carry out")

    def _editable(self) -> dict[str, list[str] | None]:
        """The fields that the editor offers, each with its choices if only some values will do."""
        return {name: None for name in type(self).model_fields if name not in self.locked_fields}

    def _schemas(self) -> dict[str, dict[str, Any]]:
        """For a field that holds an object whose entries are edited one by one: its JSON Schema."""
        return {}

    def _rests_on(self) -> list[Evidence]:
        """What must be the same just before sending, whoever proposed it."""
        return []

    def _cautions(self, reader: User) -> list[str]:
        """For a kind that is for admins."""
        return []

    def _unfinished(self) -> str:
        """Why it may be proposed and edited, but not approved as it stands."""
        return ""

    def execute(self, sending: Sending) -> Any:
        """Make the call and return its result.

        Raise `PermanentError` if it was refused, or `TemporaryError` if it provably did nothing and may be tried
        again. Any other exception leaves the outcome unknown.
        """
        raise NotImplementedError

    def look_up(self, sending: Sending) -> Any:
        """After an unknown outcome: the result, if the service shows that it happened, or else None."""
        return None

    def is_safe_to_repeat(self) -> bool:
        """Whether the service is known to carry out one idempotency key once, however often it is called."""
        return False

    def compensate(self, sending: Sending, result: Any) -> None:
        """Undo it. This may run twice. `result` is None if a person settled the action as done."""
        raise NotImplementedError

    @classmethod
    def can_compensate(cls) -> bool:
        return cls.compensate is not Kind.compensate


KNOWN: dict[str, type[Kind]] = {}
# Users may have stored actions of their own kinds by these names before Countersign had them.
GIVE_WAY = ("approvals.kinds.permission", "approvals.kinds.tool_call", "approvals.learning.guidance")


def register(kind: type[Kind]) -> None:
    known = KNOWN.get(kind.kind_name, kind)
    if known.__module__ not in GIVE_WAY and (known.__module__, known.__qualname__) != (
        kind.__module__,
        kind.__qualname__,
    ):
        raise DefinitionError(f"{known.__module__} already has a kind named {kind.kind_name!r}. Choose another name.")
    KNOWN[kind.kind_name], KIND_LABELS[kind.kind_name] = kind, kind.kind_label
    for names, is_among in ((LEFT_TO_PROPOSER, kind._is_left_to_proposer), (FOR_ADMINS, kind._is_for_admins)):
        (names.add if is_among else names.discard)(kind.kind_name)


_METHODS = {
    "destination",
    "resolve",
    "preview",
    "recipients",
    "risk",
    "consequence",
    "execute",
    "look_up",
    "compensate",
}
