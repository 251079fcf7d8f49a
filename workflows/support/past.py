"""While a past run is rehearsed, what its steps see in the place of the present."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _


class CannotRehearse(BaseException):
    """Not an `Exception`, so that no step's own handler takes it for a failure and drafts around it."""


@dataclass
class Past:
    when: datetime
    # All that the run had read by the time of its draft.
    evidence: Sequence[Any]
    # What is being tried: other guidance for that step, and another model.
    step: str
    guidance: str | None = None
    model: str = ""
    is_drafting: bool = False


_current: ContextVar[Past | None] = ContextVar("past", default=None)
current, enter, leave = _current.get, _current.set, _current.reset


def recalled(is_it: Callable[[Any], bool]) -> Any:
    """In a rehearsal, the evidence that the run got when it asked this."""
    past = current()
    return next((each.model_copy(deep=True) for each in past.evidence if is_it(each)), None) if past else None


def not_kept() -> CannotRehearse:
    return CannotRehearse(_("It asks for something that the run did not keep, and that may have changed since."))


def changes_something() -> CannotRehearse:
    return CannotRehearse(_("A step on the way changes something outside, so it can't be run again."))


def require_the_present() -> None:
    if current():
        raise not_kept()
