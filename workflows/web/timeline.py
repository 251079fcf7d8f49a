"""A run's attempts as the rows of a waterfall: branches under the step that forked them, a page at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.definitions.steps import Step
from workflows.engine.undo import LEAST_RETRIES
from workflows.models import Attempt, Branch, Run
from workflows.support import clock, prepared
from workflows.web.axis import Axis, Span
from workflows.web.reasons import explain

ROWS_PER_PAGE = 100
ITEMS_SHOWN = 10
WORKING_KINDS = ("step", "item", "undo")
Status = Attempt.Status


class Entry(NamedTuple):
    """The little that is read about every attempt. The rest is read only for the page's rows."""

    number: int  # its place in the run, from 1: how links name it
    pk: int
    branch: int
    step: str
    kind: str
    visit: int
    status: str


@dataclass
class Row:
    entry: Entry
    depth: int
    attempt: Attempt = field(init=False)
    label: str = ""
    hidden: bool = False  # by a private workflow, or from a reader who sees only the outline
    notes: list[str] = field(default_factory=list)
    progress: tuple[int, int] | None = None
    items_left_out: int = 0
    retry: tuple[int, datetime] | None = None
    queued: Span | None = None
    bar: Span | None = None

    @property
    def took(self) -> timedelta | None:
        return self.attempt.finished_at - self.attempt.started_at if self.attempt.finished_at else None

    @property
    def queued_for(self) -> timedelta:
        return self.attempt.started_at - self.attempt.queued_at


class Timeline:
    def __init__(
        self,
        run: Run,
        *,
        chosen: int | None = None,
        page: int | None = None,
        all_items: bool = False,
        outline: bool = False,
    ) -> None:
        self.outline = outline
        self.run, self.workflow, self.all_items = run, registry.find(run.workflow), all_items
        self.entries = [Entry(number, *values) for number, values in enumerate(_entries(run.pk), 1)]
        self._by_branch: dict[int, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self._by_branch[entry.branch].append(entry)
        self._by_fork: dict[int | None, list[tuple[int, str]]] = defaultdict(list)
        for pk, fork, status in _branches(run.pk):
            self._by_fork[fork].append((pk, status))

        rows = [row for branch, _status in self._by_fork[None] for row in self._rows_of(branch, 0)]
        at = next((index for index, row in enumerate(rows) if row.entry.number == chosen), None)
        at = self._most_telling(rows) if at is None else at
        self.page = Paginator(rows, ROWS_PER_PAGE).get_page(page or at // ROWS_PER_PAGE + 1)
        self.chosen = rows[at] if rows else None
        self.folds: list[Span] = []
        if self.chosen:
            self._fill([*self.page, self.chosen])
            self._draw(list(self.page))

    @property
    def counts(self) -> dict[str, int]:
        """Steps by how their latest attempt ended."""
        latest = {(e.branch, e.step, e.visit): e.status for e in self.entries if e.kind not in ("parallel", "undo")}
        found = Counter(latest.values())
        return {"done": found[Status.COMPLETED], "failed": found[Status.FAILED]}

    def is_private(self, row: Row) -> bool:
        return self.run.is_private and bool(row.attempt.branch.item_json)

    def _rows_of(self, branch: int, depth: int) -> Iterator[Row]:
        for entry in self._by_branch[branch]:
            row, forked = Row(entry, depth), self._by_fork.get(entry.pk, [])
            if entry.kind == "foreach" and forked:
                row.progress = (sum(status not in Branch.LIVE for _pk, status in forked), len(forked))
                if not self.all_items:
                    unusual = [item for item in forked[ITEMS_SHOWN:] if item[1] not in ("done", "held", "stopped")]
                    forked = forked[:ITEMS_SHOWN] + unusual[: 2 * ITEMS_SHOWN]
                    row.items_left_out = row.progress[1] - len(forked)
            yield row
            for child, _status in forked:
                yield from self._rows_of(child, depth + 1)

    def _most_telling(self, rows: list[Row]) -> int:
        """The step that failed the run, or else the latest."""
        failed = self.run.status == Run.Status.FAILED

        def rank(index: int) -> tuple[bool, int]:
            return failed and rows[index].entry.status == Status.FAILED, rows[index].entry.number

        return max(range(len(rows)), key=rank, default=0)

    def _fill(self, rows: list[Row]) -> None:
        if len(self.entries) <= ROWS_PER_PAGE:
            found = {attempt.pk: attempt for attempt in _every_attempt(self.run.pk)}
        else:
            found = _attempts().in_bulk([row.entry.pk for row in rows])
        for row in rows:
            attempt = row.attempt = found[row.entry.pk]
            branch = attempt.branch
            step = self.workflow.find(branch.scope, attempt.step) if self.workflow else None
            row.label = self._label(attempt, step)
            row.hidden = self.outline or self.is_private(row)
            row.notes = [] if row.hidden else explain(attempt.reasons, self.workflow, branch.scope, step)
            is_latest = self._by_branch[branch.pk][-1] == row.entry
            if step and is_latest and attempt.status == Status.FAILED and branch.status == "ready" and branch.failures:
                retries = max(step.retries, LEAST_RETRIES) if branch.undoes_id else step.retries
                row.retry = (retries - branch.failures + 1, branch.due_at or clock.now())

    def _label(self, attempt: Attempt, step: Step | None) -> str:
        label = str(step.label) if step else attempt.step
        values: dict[str, Any] = {"step": label, "number": attempt.branch.index + 1}
        if attempt.kind == "undo":
            return _("Undo: %(step)s") % values
        item = ("" if self.outline else attempt.branch.label) or _("Item %(number)d") % values
        if attempt.kind == "item":
            return item
        if attempt.branch.item_json and attempt.branch.fork_id in self._foreaches:
            return _("%(item)s: %(step)s") % {"item": item, "step": label}
        return label

    @cached_property
    def _foreaches(self) -> set[int]:
        return {entry.pk for entry in self.entries if entry.kind == "foreach"}

    def _draw(self, rows: list[Row]) -> None:
        now, busy = clock.now(), []
        for attempt in (row.attempt for row in rows):
            start, end = attempt.started_at, attempt.finished_at or now
            worked = attempt.kind in WORKING_KINDS and attempt.status in (
                Status.RUNNING,
                Status.COMPLETED,
                Status.FAILED,
            )
            busy += [(attempt.queued_at, attempt.queued_at), (start, end if worked else start), (end, end)]
        axis = Axis(busy)
        self.folds = axis.folds()
        for row in rows:
            attempt = row.attempt
            row.bar = axis.span(attempt.started_at, attempt.finished_at or now)
            row.queued = axis.span(attempt.queued_at, attempt.started_at) if row.queued_for else None


@prepared.query
def _entries(run_id: int) -> QuerySet[Attempt, tuple[int, int, str, str, int, str]]:
    attempts = Attempt.objects.filter(run=run_id).order_by("id")
    return attempts.values_list("pk", "branch", "step", "kind", "visit", "status")


@prepared.query
def _branches(run_id: int) -> QuerySet[Branch, tuple[int, int | None, str]]:
    return Branch.objects.filter(run=run_id).order_by("id").values_list("pk", "fork", "status")


def _attempts() -> QuerySet[Attempt]:
    return Attempt.objects.select_related("branch").defer("output_json", "evidence_json")


@prepared.query
def _every_attempt(run_id: int) -> QuerySet[Attempt]:
    return _attempts().filter(run=run_id)
