"""What one attempt has read, written and noted: the side of a `State` that the engine and kinds of step work with.

Values are held encoded and decoded afresh for each attempt. So a failed attempt leaves no trace, and a value changed
in place is noticed, by encoding it again, and stored like one that was set.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Protocol

from workflows.definitions.evidence import Evidence, Stored, latest
from workflows.definitions.outcomes import Ended
from workflows.definitions.values import decode, encode, shown_key
from workflows.support import clock, codec
from workflows.support.redaction import storable

if TYPE_CHECKING:
    from workflows.models import Branch, Run

_IMMUTABLE = (str, int, float, bool, type(None), Decimal, datetime)


class Masking(Protocol):
    def text(self, text: str) -> str: ...
    def for_claude(self, text: str) -> str: ...


class Place(Protocol):
    """What an attempt needs of the run around it. The engine's `Position` is one."""

    run: "Run"
    branch: "Branch"
    values: dict[str, str]

    @property
    def mask(self) -> Masking: ...
    @property
    def merge(self) -> Mapping[str, Callable[[Any, Any], Any]]: ...
    @property
    def timeout(self) -> float | None: ...
    def guidance(self) -> dict[str, tuple[int, str]]: ...
    def warnings(self) -> list[str]: ...
    def evidence(self) -> list[Evidence]: ...
    def stored_evidence(self) -> list[Stored]: ...
    def items_of(self, step: str) -> list[Ended]: ...
    def failed_steps(self) -> list[str]: ...
    def failure(self, step: str) -> str: ...
    def spend(self, input_tokens: int, output_tokens: int, cost: Decimal | float, **call: str) -> None: ...
    def check_budget(self) -> None: ...


class Worksheet:
    def __init__(self, place: Place) -> None:
        self.place, self.began = place, clock.now()
        self.written: set[str] = set()
        self.warnings: list[str] = []
        self.evidence: list[Evidence] = []
        self.reasons: list[dict[str, Any]] = []
        self._stored = place.values
        self._values: dict[str, Any] = {}
        self._read: dict[str, None] = {}

    def get(self, key: str, default: Any = None) -> Any:
        self._read[key] = None
        if key not in self._values and key in self._stored:
            self._values[key] = decode(key, self._stored[key])
        return self._values.get(key, default)

    def has(self, key: str) -> bool:
        self._read[key] = None
        return key in self._values or key in self._stored

    def put(self, key: str, value: Any) -> None:
        """Unlike `State.set`, this takes the engine's own keys too."""
        self._values[key] = value
        self.written.add(key)

    def writes(self) -> dict[str, str]:
        writes = {}
        for key, value in self._values.items():
            if key in self.written:
                writes[key] = encode(key, value)
            elif not isinstance(value, _IMMUTABLE) and (text := encode(key, value)) != self._stored[key]:  # noqa: SIM102
                # A class that has gained a field encodes differently though nobody touched the value.
                if text != encode(key, codec.loads(self._stored[key])):
                    writes[key] = text
        return writes

    def stored_evidence(self) -> list[Stored]:
        """What `State.evidence` gives, without the cost of rebuilding what a foreach's items share."""
        return latest([*self.place.stored_evidence(), *map(Stored.of, self.evidence)])

    @property
    def seconds_left(self) -> float | None:
        """Of the step's own timeout, if it has one."""
        timeout = self.place.timeout
        return timeout - (clock.now() - self.began).total_seconds() if timeout else None

    def shown(self, text: str) -> str:
        """A message as it is stored, for people to read."""
        return storable(self.place.mask.text(text))

    def shown_warnings(self) -> list[str]:
        return [self.shown(text)[:2000] for text in self.warnings]

    @contextmanager
    def explaining(self) -> Iterator[dict[str, Any]]:
        """Note what a condition or route read, so that the run's page can say why it chose as it did."""
        self._read = {}
        reason: dict[str, Any] = {}
        yield reason
        read = {shown_key(key): self.shown(repr(self.get(key)))[:120] for key in list(self._read)[:8]}
        self.reasons.append({**reason, "read": read})
