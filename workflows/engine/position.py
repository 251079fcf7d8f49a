"""Where a branch stands, rebuilt from its rows: its step, its state, and what it can see of the run so far."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.definitions.evidence import Evidence
from workflows.definitions.outcomes import Ended
from workflows.definitions.state import State, sheet_of
from workflows.definitions.steps import Graph, Step
from workflows.definitions.values import INPUT, ITEM
from workflows.definitions.workflow import Workflow
from workflows.engine import budget, readings
from workflows.engine.masks import Mask
from workflows.models import Attempt, Branch, Run, Wait
from workflows.support import codec, prepared
from workflows.support.refusals import Conflict


def pack(writes: Mapping[str, str]) -> str:
    """Encoded values as one JSON object, without decoding them."""
    pairs = (f"{json.dumps(key, ensure_ascii=False)}:{text}" for key, text in writes.items())
    return "{" + ",".join(pairs) + "}" if writes else ""


def unpack(output_json: str) -> dict[str, str]:
    return {key: codec.as_text(tree) for key, tree in json.loads(output_json or "{}").items()}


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
def _written_before(attempt_id: int) -> Writes:
    """On the same branch."""
    return _writes(branch__attempts=attempt_id, id__lt=attempt_id)


@prepared.query
def _last_wait(attempt_id: int | None) -> QuerySet[Wait]:
    return Wait.objects.filter(attempt=attempt_id).order_by("-id")[:1]


class Position:
    """State is the fold of what was written above this branch before it forked, and then by the branch itself.

    A line is parked while its forks run, and a join stores what they wrote, so no other branch's rows are needed.
    """

    def __init__(self, run: Run, branch: Branch, root: Workflow | None) -> None:
        self.run, self.branch, self.root = run, branch, root
        self.mask = Mask(run)
        self.values = {INPUT: run.input_json}
        self.visits: dict[str, int] = {}
        # An optional step whose failure is not yet stored, so that its own route can see it.
        self.giving_up: str | None = None
        self.forks = [part.split(".") for part in branch.lineage.split("/") if part]
        self._fold()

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

    def _fold(self) -> None:
        undone = self.branch.undoes if self.branch.undoes_id else None
        for fork, _index in self.forks:
            self._take(_written_before(int(fork)))
            if ITEM in self.values and Attempt.objects.filter(pk=fork, kind="foreach").exists():
                del self.values[ITEM]  # An outer item that was changed in place must not hide this foreach's own.
        # A compensation sees the state as its step left it.
        self._take([*_written_before(undone.pk), *_written_by(undone.pk)] if undone else _written_on(self.branch.pk))
        if self.branch.item_json:
            self.values.setdefault(ITEM, self.branch.item_json)

    def _take(self, rows: list[tuple[int, str, int, str, str]]) -> None:
        for branch_id, step, visit, status, output in rows:
            if branch_id == self.branch.pk and visit:
                self.visits[step] = visit
            if output and status != Attempt.Status.WAITING:
                self.values.update(unpack(output))

    def _earlier(self) -> QuerySet[Attempt]:
        """The run's attempts, less those of branches running beside this one, whose timing is chance."""
        attempts, prefix = self.run.attempts.order_by("id"), ""
        for fork, index in self.forks:
            siblings, prefix = f"{prefix}{fork}.", f"{prefix}{fork}.{index}/"
            attempts = attempts.exclude(
                Q(branch__lineage__startswith=siblings) & ~Q(branch__lineage__startswith=prefix)
            )
        return attempts

    def warnings(self) -> list[str]:
        stored = self._earlier().exclude(warnings_json="").values_list("warnings_json", flat=True)
        return [text for found in stored for text in codec.loads(found)]

    def evidence(self) -> list[Evidence]:
        return readings.standing(self._earlier())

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
        writes: dict[int, dict[str, str]] = defaultdict(dict)
        rows = Attempt.objects.filter(branch__fork=self.branch.attempt_id).exclude(output_json="").order_by("id")
        for branch_id, output in rows.values_list("branch", "output_json"):
            writes[branch_id].update(unpack(output))
        forked = Branch.objects.filter(fork=self.branch.attempt_id).order_by("index")
        ends = forked.values_list("pk", "status", "error", "spares")
        return None, [Ended(status, error, spares, writes[pk]) for pk, status, error, spares in ends]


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
