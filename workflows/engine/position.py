"""Where a branch stands, rebuilt from its rows: its step, its state, and what it can see of the run so far."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.definitions.evidence import Evidence, Stored, latest
from workflows.definitions.outcomes import Ended
from workflows.definitions.state import State, sheet_of
from workflows.definitions.steps import Graph, Step
from workflows.definitions.values import INPUT, ITEM
from workflows.definitions.workflow import Workflow
from workflows.engine import ancestry, budget, readings
from workflows.engine.ancestry import unpack
from workflows.engine.masks import Mask
from workflows.models import Attempt, Branch, Guidance, Run, Wait
from workflows.support import codec, prepared
from workflows.support.refusals import Conflict


def pack(writes: Mapping[str, str]) -> str:
    """Encoded values as one JSON object, without decoding them."""
    pairs = (f"{codec.as_text(key)}:{text}" for key, text in writes.items())
    return "{" + ",".join(pairs) + "}" if writes else ""


Writes = QuerySet[Attempt, tuple[int, str, int, str, str]]


def _writes(**where: Any) -> Writes:
    return (
        Attempt.objects.filter(**where).order_by("id").values_list("branch", "step", "visit", "status", "output_json")
    )


@prepared.query
def _written_on(branch_id: int) -> Writes:
    return _writes(branch=branch_id)


@prepared.query
def _written_by(attempt_id: int) -> Writes:
    return _writes(pk=attempt_id)


@prepared.query
def written_before(attempt_id: int) -> Writes:
    """On the same branch."""
    return _writes(branch__attempts=attempt_id, id__lt=attempt_id)


@prepared.query
def _last_wait(attempt_id: int | None) -> QuerySet[Wait]:
    return Wait.objects.filter(attempt=attempt_id).order_by("-id")[:1]


def read_ahead(branch: Branch) -> None:
    """What a worker that claims this branch reads first."""
    if not is_first_claim(branch):
        _written_on.ahead(branch.pk)
    if branch.attempt_id:
        _last_wait.ahead(branch.attempt_id)


def is_first_claim(claimed: Branch) -> bool:
    """Then it has written nothing, unless it was given the steps of a run that it repeats."""
    return claimed.fence == 1 and not (claimed.undoes_id or claimed.run.is_rerun)


class Position:
    """State is the fold of what was written above this branch before it forked, and then by the branch itself.

    A line is parked while its forks run, and a join stores what they wrote, so no other branch's rows are needed.
    """

    def __init__(self, run: Run, branch: Branch, root: Workflow | None, *, is_new: bool = False) -> None:
        self.run, self.branch, self.root = run, branch, root
        self.mask = Mask(run)
        self.values = {INPUT: run.input_json}
        self.visits: dict[str, int] = {}
        # An optional step whose failure is not yet stored, so that its own route can see it.
        self.giving_up: str | None = None
        self.forks = ancestry.forks_in(branch.lineage)
        # Its first attempt, if that is the one in progress: nothing has been noted on this branch until that ends.
        self._began_at = branch.attempt_id if is_new else 0
        self._fold(is_new)

    @property
    def workflow(self) -> Graph:
        workflow = self.root.within(self.branch.scope) if self.root else None
        assert workflow, "the definition is checked before a step runs"
        return workflow

    @property
    def step(self) -> Step | None:
        return self.root.find(self.branch.scope, self.branch.step) if self.root else None

    @property
    def merge(self) -> Mapping[str, Callable[[Any, Any], Any]]:
        return self.workflow.merge

    @property
    def timeout(self) -> float | None:
        return self.step.timeout if self.step else None

    @property
    def is_an_item(self) -> bool:
        """Whether a foreach made this branch."""
        return bool(self.branch.fork_id) and ancestry.at_fork(self.run, self.forks[-1][0])[0] == "foreach"

    def guidance(self) -> dict[str, tuple[int, str]]:
        """The version in use and its text, for this step and for each that it is inside, outermost first."""
        steps = [*self.branch.scope, self.step.guided_as if self.step else "", self.branch.step]
        stored = Guidance.objects.filter(workflow=self.run.workflow, step__in=steps).order_by("number")
        return dict.fromkeys(steps, (0, "")) | {each.step: (each.number, each.text) for each in stored}

    def _fold(self, is_new: bool) -> None:
        for fork, _index in self.forks:
            kind, written = ancestry.at_fork(self.run, fork)
            self.values.update(written)
            if ITEM in self.values and kind == "foreach":
                del self.values[ITEM]  # An outer item that was changed in place must not hide this foreach's own.
        if is_new:
            self.visits[self.branch.step] = self.branch.visit
        else:
            self._take(self._own_writes())
        if self.branch.item_json:
            self.values.setdefault(ITEM, self.branch.item_json)

    def _own_writes(self) -> list[tuple[int, str, int, str, str]]:
        """A compensation sees the state as its step left it."""
        undone = self.branch.undoes_id
        return [*written_before(undone), *_written_by(undone)] if undone else _written_on(self.branch.pk)

    def _take(self, rows: list[tuple[int, str, int, str, str]]) -> None:
        for branch_id, step, visit, status, output in rows:
            if branch_id == self.branch.pk and visit:
                self.visits[step] = visit
            if output and status != Attempt.Status.WAITING:
                self.values.update(unpack(output))

    def _earlier(self) -> QuerySet[Attempt]:
        return ancestry.without_siblings(self.run.attempts.all(), self.forks)

    def _noted(self) -> tuple[ancestry.Notes, QuerySet[Attempt]]:
        """What a foreach's items share, if this is in one, and the attempts that it can see apart from that."""
        place = ancestry.first_foreach(self.run, self.forks) if self.branch.item_json else None
        if place is None:
            return ancestry.Notes([], []), self._earlier()
        shared = ancestry.noted_before(self.run, self.forks[:place], self.forks[place][0])
        if self._began_at == self.branch.attempt_id and place == len(self.forks) - 1:
            return shared, Attempt.objects.none()
        return shared, ancestry.of_item(self.branch, self.forks, place)

    def warnings(self) -> list[str]:
        shared, own = self._noted()
        return [*shared.warnings, *ancestry.warnings_of(own)]

    def _readings(self) -> list[str]:
        """An item's row answers the same question as the result that it came from, so coming later it replaces that."""
        shared, own = self._noted()
        rows = [*shared.readings, *readings.of(own)]
        for fork, text in json.loads(self.branch.rows_json or "[]"):
            rows.append(readings.Reading(fork, "", [], "", 0, f"[{text}]", False))
        return readings.standing(sorted(rows, key=lambda row: row.pk))

    def stored_evidence(self) -> list[Stored]:
        return latest(one for stored in self._readings() for one in readings.stored_in(stored))

    def evidence(self) -> list[Evidence]:
        if self.branch.rows_json:
            return [Evidence(**codec.loads(one.text)) for one in self.stored_evidence()]
        return [one for stored in self._readings() for one in readings.evidence_in(stored)]

    def items_of(self, step: str) -> list[Ended]:
        forks = self._earlier().filter(step=step, kind="foreach", finished_at__isnull=False)
        fork = forks.values_list("pk", "status").last()
        run = self.run
        while fork and fork[1] == Attempt.Status.KEPT and run.parent:  # Its items are those of the run that it repeats.
            run = run.parent
            fork = run.attempts.filter(step=step, kind="foreach").order_by("id").values_list("pk", "status").last()
        return _ended(fork[0]) if fork else []

    def failed_steps(self) -> list[str]:
        stored = self._earlier().filter(gave_up=True).values_list("step", flat=True)
        return list(dict.fromkeys(filter(None, [*stored, self.giving_up])))

    def failure(self, step: str) -> str:
        return self._earlier().filter(gave_up=True, step=step).values_list("error", flat=True).last() or ""

    def spend(self, input_tokens: int, output_tokens: int, cost: Decimal | float, **call: str) -> None:
        if self.branch.attempt_id:
            budget.record(self.run.pk, self.branch.attempt_id, input_tokens, output_tokens, cost, **call)

    def check_budget(self) -> None:
        if self.root and not self.branch.undoes_id:
            budget.check_budget(self.run.pk, self.root)

    def resolution(self) -> tuple[Wait | None, Any]:
        """What the attempt in progress was waiting for: a wait and its value, or how its branches ended."""
        for wait in _last_wait(self.branch.attempt_id):
            return wait, wait.resolution
        return None, _ended(self.branch.attempt_id)


def _ended(fork: int | None) -> list[Ended]:
    writes: dict[int, dict[str, str]] = defaultdict(dict)
    rows = Attempt.objects.filter(branch__fork=fork).exclude(output_json="").order_by("id")
    for branch_id, output in rows.values_list("branch", "output_json"):
        writes[branch_id].update(unpack(output))
    forked = Branch.objects.filter(fork=fork).order_by("index")
    ends = forked.values_list("pk", "status", "error", "spares", "item_json", "label")
    return [Ended(status, error, spares, writes[pk], item, label) for pk, status, error, spares, item, label in ends]


def position_of(state: State) -> Position:
    place = sheet_of(state).place
    assert isinstance(place, Position)
    return place


def state_at(wait: Wait) -> tuple[Step, State]:
    """The step that opened a wait and the state that it saw, for reading outside a worker. Writes are not kept."""
    attempt = wait.attempt
    branch = Branch.objects.get(pk=attempt.branch_id)
    branch.step, branch.visit, branch.attempt = attempt.step, attempt.visit, attempt
    position = Position(wait.run, branch, registry.find(wait.run.workflow))
    if position.step is None or position.step.kind != attempt.kind:
        raise Conflict(_("The workflow no longer has the step “%(step)s”.") % {"step": attempt.step})
    position.values.update(unpack(attempt.output_json))
    return position.step, State(position)
