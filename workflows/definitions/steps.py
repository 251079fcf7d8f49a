"""The plain step, which every other kind extends, and the edges between steps."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

from django.utils.translation import gettext as _

from workflows.definitions.joins import join
from workflows.definitions.outcomes import Done, Fail, Fork, Outcome, Start
from workflows.definitions.shapes import END, Lane
from workflows.definitions.state import State, sheet_of
from workflows.support.coroutines import call
from workflows.support.errors import DefinitionError, PermanentError

Seconds = float | timedelta


def to_seconds(span: Seconds, what: str) -> float:
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    if not isinstance(seconds, int | float) or not 0 <= seconds < 1e10:
        raise DefinitionError(f"{what} must be a number of seconds or a timedelta, and not negative.")
    return seconds


def check_name(name: Any, of: str) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > 200 or name == END or "\x00" in name:
        raise DefinitionError(f"A {of}'s name must be text of 1 to 200 characters, not {name!r}.")
    return name


def purpose(function: Callable[..., Any]) -> str:
    """A few words for a function: its docstring's first line, or its name."""
    name = getattr(function, "__name__", "")
    documented = inspect.isfunction(function) and inspect.getdoc(function)
    return documented.splitlines()[0] if documented else "" if name == "<lambda>" else name


def _yields(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


class Route:
    """An edge chosen at run time: `choose(state)` returns one of the names in `to`."""

    def __init__(self, choose: Callable[[State], str], to: Sequence[str]) -> None:
        if not callable(choose) or isinstance(to, str) or not to:
            raise DefinitionError("A Route takes a function and a list of the names that it may return.")
        self.choose, self.to = choose, list(to)

    def follow(self, state: State) -> str:
        with sheet_of(state).explaining() as reason:
            target = call(self.choose, state)
            if target not in self.to:
                message = _("Its route chose %(target)r, which is not one of: %(targets)s.")
                raise PermanentError(message % {"target": target, "targets": ", ".join(self.to)})
            reason.update(kind="route", by=purpose(self.choose), to=target)
        return target


@dataclass(frozen=True)
class Detour:
    """An edge taken when a step did not simply succeed. `bounded` means the step itself limits how often."""

    label: str
    target: str
    bounded: bool = False


class Graph:
    """Steps and the edges between them: the part of a `Workflow` that a step can hold as its sub-workflow."""

    steps: dict[str, "Step"]
    edges: dict[str, str | Route]
    first: str
    shape: Lane
    only_through: dict[str, str]
    merge: dict[str, Callable[[Any, Any], Any]]

    def within(self, scope: Sequence[str]) -> "Graph | None":
        """The sub-workflow that these steps lead down to."""
        if not scope:
            return self
        step = self.steps.get(scope[0])
        return step.inner.within(scope[1:]) if step and step.inner else None

    def find(self, scope: Sequence[str], name: str) -> "Step | None":
        workflow = self.within(scope)
        return workflow.steps.get(name) if workflow else None


class Step:
    kind: str = "step"
    conditional: ClassVar[bool] = False

    def __init__(
        self,
        name: str,
        function: Callable[..., Any] | Graph,
        *,
        label: Any = None,
        required: bool = True,
        requires: Sequence[str] = (),
        retries: int = 0,
        retry_delay: Seconds = 1,
        timeout: Seconds | None = None,
        compensate: Callable[..., Any] | None = None,
        then: "str | Route | None" = None,
        max_visits: int | None = None,
        on_exhausted: str | None = None,
        guided_as: str = "",
    ) -> None:
        self.name = check_name(name, "step")
        self.label = label or name
        self.function: Any = function
        self.inner = function if isinstance(function, Graph) else None
        self.required = required
        self.requires = (requires,) if isinstance(requires, str) else tuple(requires)
        self.retries = retries
        self.retry_delay = to_seconds(retry_delay, f"Step “{name}”: retry_delay")
        self.timeout = None if timeout is None else to_seconds(timeout, f"Step “{name}”: timeout")
        self.compensate = compensate
        self.then = then
        self.max_visits = max_visits
        self.on_exhausted = on_exhausted
        self.guided_as = guided_as
        if self.inner and self.kind == "step":
            self.kind = "workflow"
        self._check()

    def _check(self) -> None:
        problems = {
            "it needs a function or a Workflow": not (callable(self.function) or self.inner),
            "generators are not supported": _yields(self.function) or _yields(self.compensate),
            "retries must be a whole number, 0 or more": not isinstance(self.retries, int) or self.retries < 0,
            "timeout must be more than 0": self.timeout == 0,
            "compensate must be a function": self.compensate is not None and not callable(self.compensate),
            "then must be a step's name, END or a Route": not isinstance(self.then, str | Route | None),
            "max_visits must be a whole number, 1 or more": self.max_visits is not None
            and (not isinstance(self.max_visits, int) or self.max_visits < 1),
            "on_exhausted needs max_visits": self.on_exhausted and not self.max_visits,
            "put retries and timeout on the steps inside its sub-workflow": self.inner
            and (self.retries or self.timeout),
        }
        for problem, found in problems.items():
            if found:
                raise DefinitionError(f"Step “{self.name}”: {problem}.")

    def applies(self, state: State) -> bool:
        return True

    def begin(self, state: State) -> Outcome:
        if self.inner:
            return Fork([Start(self.inner.first, inner=True)])
        returned = call(self.function, state)
        if isinstance(returned, dict):
            raise PermanentError(_("It returned a dict, which would be lost. Store values with state.set()."))
        return Done()

    def resume(self, state: State, resolution: Any) -> Outcome:
        return join(state, resolution)

    def give_up(self, state: State, failure: Fail) -> Outcome:
        """Called when the step has failed and has no retries left."""
        return failure

    def undo(self, state: State) -> Outcome:
        if self.compensate is None:
            return Fail(_("The step no longer has a compensate function."))
        call(self.compensate, state)
        return Done()

    def detours(self) -> list[Detour]:
        return []

    def lanes(self) -> list[list["Step"]]:
        """The lists of steps that it holds from its own workflow."""
        return []


class ConditionalStep(Step):
    """Runs only if `condition(state)` is true, and is otherwise shown as skipped. `explanation` says so in words."""

    conditional = True

    def __init__(
        self,
        name: str,
        function: Callable[..., Any] | Graph,
        condition: Callable[[State], Any],
        *,
        explanation: Any = "",
        **options: Any,
    ) -> None:
        super().__init__(name, function, **options)
        if not callable(condition) or _yields(condition):
            raise DefinitionError(f"Step “{name}”: condition must be a plain function of the state.")
        self.condition, self.explanation = condition, explanation

    def applies(self, state: State) -> bool:
        with sheet_of(state).explaining() as reason:
            holds = bool(call(self.condition, state))
            reason.update(kind="condition", by=purpose(self.condition), holds=holds)
        return holds
