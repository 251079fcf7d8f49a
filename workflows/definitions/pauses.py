"""Steps that wait, holding no worker: for a person's answer, or for a time."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.utils.translation import gettext as _

from workflows.definitions.outcomes import Done, Fail, Outcome, Suspend
from workflows.definitions.state import State
from workflows.definitions.steps import Detour, Seconds, Step, to_seconds
from workflows.support import clock
from workflows.support.coroutines import call
from workflows.support.errors import DefinitionError, PermanentError

DEFAULT_DEADLINE = timedelta(days=7)


def ask(question: Any, choices: Sequence[Any] = (), *, seconds: float | None = None, **extra: Any) -> Suspend:
    data = {"question": str(question), "choices": [str(choice) for choice in choices], **extra}
    return Suspend("question", data, None if seconds is None else clock.now() + timedelta(seconds=seconds))


def unanswered() -> Fail:
    return Fail(_("Nobody answered before the deadline. Retry the run to ask again."), spare=True)


class QuestionStep(Step):
    """Asks the requester, or anyone in `group`, and stores the answer under `key` (by default the step's name).

    `question` and `choices` may be functions of the state. `validate(text)` returns the value to store, or raises
    ValueError with what the person should be told.
    """

    kind = "question"

    def __init__(
        self,
        name: str,
        question: Any,
        *,
        key: str | None = None,
        choices: Sequence[Any] | Callable[[State], Sequence[Any]] = (),
        allow_other: bool = False,
        validate: Callable[[str], Any] | None = None,
        group: str = "",
        deadline: Seconds = DEFAULT_DEADLINE,
        on_expire: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name, question if callable(question) else lambda state: question, **options)
        if isinstance(choices, str):
            raise DefinitionError(f"Step “{name}”: choices must be a list.")
        self.key, self.choices, self.allow_other, self.validate = key or name, choices, allow_other, validate
        self.group, self.on_expire = group, on_expire
        self.deadline = to_seconds(deadline, f"Step “{name}”: deadline")

    def begin(self, state: State) -> Outcome:
        if self.group and not apps.get_model("auth", "Group").objects.filter(name=self.group).exists():
            message = _("There is no group called “%(group)s” to ask. Add it on the People page and retry.")
            return Fail(message % {"group": self.group}, spare=True)
        choices = call(self.choices, state) if callable(self.choices) else self.choices
        question = call(self.function, state)
        return ask(question, choices, seconds=self.deadline, group=self.group, allow_other=self.allow_other)

    def resume(self, state: State, resolution: dict[str, Any] | None) -> Outcome:
        if resolution is None:
            return Done(goto=self.on_expire, note=_("Nobody answered in time.")) if self.on_expire else unanswered()
        state.set(self.key, resolution["value"])
        return Done()

    def detours(self) -> list[Detour]:
        return [Detour("on_expire", self.on_expire)] if self.on_expire else []


class SleepStep(Step):
    """Sleeps for `seconds`: a number or timedelta, or a function of the state that returns one or a time to wake."""

    kind = "sleep"

    def __init__(self, name: str, seconds: Seconds | Callable[[State], Seconds | datetime], **options: Any) -> None:
        if not callable(seconds):
            to_seconds(seconds, f"Step “{name}”: its length")
        super().__init__(name, seconds if callable(seconds) else lambda state: seconds, **options)

    def begin(self, state: State) -> Outcome:
        length = call(self.function, state)
        if not isinstance(length, datetime):
            return Suspend("timer", {}, clock.now() + timedelta(seconds=to_seconds(length, "Its length")))
        if length.tzinfo is None:
            raise PermanentError(_("The time to wake has no time zone. Build it from state.now."))
        return Suspend("timer", {}, length)

    def resume(self, state: State, resolution: Any) -> Outcome:
        return Done()
