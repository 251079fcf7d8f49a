"""Steps that run branches side by side."""

from collections.abc import Callable, Sequence
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from workflows.definitions import items
from workflows.definitions.evidence import Evidence
from workflows.definitions.joins import absorb
from workflows.definitions.outcomes import Done, Ended, Fork, Outcome, Start
from workflows.definitions.state import State, sheet_of
from workflows.definitions.steps import Step
from workflows.definitions.values import ASKED, RESULT, encode
from workflows.definitions.workflow import Workflow
from workflows.support import codec
from workflows.support.coroutines import call
from workflows.support.errors import DefinitionError


class Parallel(Step):
    """Each argument is a branch: a step, or a list of steps. The run goes on when all have ended."""

    kind = "parallel"

    def __init__(self, *branches: Step | Sequence[Step], name: str | None = None, **options: Any) -> None:
        self.branches = [list(branch) if isinstance(branch, list | tuple) else [branch] for branch in branches]
        if not self.branches or not all(lane and all(isinstance(s, Step) for s in lane) for lane in self.branches):
            raise DefinitionError("Parallel takes one or more branches, each a step or a list of steps.")
        first = self.lanes()[0][0].name
        if options.keys() & {"retries", "timeout"}:
            raise DefinitionError(f"The Parallel around “{first}”: put retries and timeout on the steps inside it.")
        options.setdefault("label", name or gettext_lazy("In parallel"))
        super().__init__(name or f"parallel:{first}"[:200], self.begin, **options)

    def lanes(self) -> list[list[Step]]:
        return self.branches  # type: ignore[return-value]

    def begin(self, state: State) -> Outcome:
        return Fork([Start(lane[0].name) for lane in self.lanes()])


class _Item(Step):
    """A foreach's function, as the only step of each item's branch."""

    kind = "item"

    def begin(self, state: State) -> Outcome:
        value = call(self.function, state.item, state)
        state.result = None if value is state else value
        return Done()

    def undo(self, state: State) -> Outcome:
        if self.compensate is None:
            return super().undo(state)
        call(self.compensate, state.item, state)
        return Done()


class ForEachStep(Step):
    """Runs `function(item, state)`, or a sub-workflow, for each item, and stores their values in the items' order."""

    kind = "foreach"

    def __init__(
        self,
        name: str,
        function: Callable[[Any, State], Any] | Workflow,
        items_key: str,
        result_key: str | None = None,
        *,
        concurrency: int = 4,
        item_label: Callable[[Any], Any] | None = None,
        **options: Any,
    ) -> None:
        self.items_key, self.result_key, self.concurrency = items_key, result_key or name, concurrency
        self.item_label = item_label
        if item_label and not callable(item_label):
            raise DefinitionError(f"Step “{name}”: item_label must be a function of the item.")
        if not isinstance(concurrency, int) or concurrency < 1:
            raise DefinitionError(f"Step “{name}”: concurrency must be a whole number, 1 or more.")
        # A function's writes are meant for the run; a sub-workflow's are its own working, unless they are merged.
        self.shares_writes = not isinstance(function, Workflow)
        if not isinstance(function, Workflow):
            per_item = {
                key: options.pop(key) for key in options.keys() & {"retries", "retry_delay", "timeout", "compensate"}
            }
            function = Workflow(name, [_Item(name, function, label=options.get("label"), **per_item)])
        super().__init__(name, function, **options)
        self.requires = tuple(dict.fromkeys([*self.requires, items_key]))

    def begin(self, state: State) -> Outcome:
        given, sheet = state.get(self.items_key), sheet_of(state)
        is_evidence = isinstance(given, Evidence) and any(
            one.question == given.question for one in sheet.stored_evidence()
        )
        starts = []
        for item in items.items_in(given, self.items_key, is_evidence=is_evidence):
            label = call(self.item_label, item.value) if self.item_label else item.label
            label = "" if state.run.is_private else items.tidy(sheet.shown(str(label)))
            starts.append(Start(self.function.first, True, encode(self.items_key, item.value), label, item.evidence))
        return Fork(starts, self.concurrency)

    def resume(self, state: State, resolution: list[Ended]) -> Outcome:
        values, shared = [], []
        for number, item in enumerate(resolution, 1):
            if item.status == "done":
                values.append(codec.loads(item.writes.get(RESULT, "null")))
                shared.append({key: text for key, text in item.writes.items() if self._shares(state, item, key)})
            else:
                values.append(None)
                cause = "" if state.run.is_private else item.error
                message = _("Item %(number)d of “%(step)s” was left out. %(cause)s")
                if item.label:
                    message = _("“%(item)s” was left out of “%(step)s”. %(cause)s")
                state.warn(
                    (message % {"number": number, "item": item.label, "step": self.label, "cause": cause}).strip()
                )
        absorb(state, shared)
        state.set(self.result_key, values)
        return Done()

    def _shares(self, state: State, item: Ended, key: str) -> bool:
        for_the_run = self.shares_writes and ASKED + key not in item.writes
        return not key.startswith("$") and (for_the_run or key in sheet_of(state).place.merge)
