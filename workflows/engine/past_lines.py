"""A branch of a past run, as a rehearsal goes on with it."""

import copy
from decimal import Decimal
from typing import Protocol

from django.db.models import QuerySet

from workflows.definitions.evidence import Evidence, Stored, latest
from workflows.definitions.outcomes import Ended, Start
from workflows.definitions.values import ITEM
from workflows.definitions.workflow import Workflow
from workflows.engine import ancestry, readings
from workflows.engine.execution import Record
from workflows.engine.position import Position, written_before
from workflows.models import Attempt
from workflows.support import codec


class Meter(Protocol):
    def spend(self, input_tokens: int, output_tokens: int, cost: Decimal | float, **call: str) -> None: ...
    def check_budget(self) -> None: ...


class Line(Position):
    """A branch as it stood before some attempt, which then goes on in memory."""

    def __init__(self, start: Attempt, root: Workflow, meter: Meter, up_to: int) -> None:
        self.start, self.meter, self.up_to = start, meter, up_to
        branch = copy.copy(start.branch)
        branch.step, branch.visit, branch.failures, branch.recoveries = start.step, max(start.visit, 1), 0, 0
        super().__init__(start.run, branch, root)
        self.found, self.warned = super().stored_evidence(), super().warnings()
        self.writes: dict[str, str] = {}
        self.forked: dict[str, list[Ended]] = {}
        self.is_a_tools = False

    def child(self, start: Start, index: int) -> "Line":
        line = copy.copy(self)
        line.branch = branch = copy.copy(self.branch)
        line.is_a_tools = bool(self.step and self.step.kind == "tools")
        branch.scope = [*branch.scope, branch.step] if start.inner else branch.scope
        branch.step, branch.visit, branch.index, branch.item_json = (
            start.step,
            1,
            index,
            start.item_json or branch.item_json,
        )
        line.values = self.values | ({ITEM: start.item_json} if start.item_json else {})
        line.visits, line.writes, line.warned = {}, {}, list(self.warned)
        line.found = [*self.found, *readings.stored_in(f"[{start.row}]")]
        return line

    def keep(self, record: Record) -> None:
        self.values |= record.writes
        self.writes |= record.writes
        self.warned += record.warnings
        self.found += readings.stored_in(record.evidence_json or "[]")

    def stored_evidence(self) -> list[Stored]:
        return latest(self.found)

    def evidence(self) -> list[Evidence]:
        return [Evidence(**codec.loads(each.text)) for each in self.stored_evidence()]

    def warnings(self) -> list[str]:
        return self.warned

    def items_of(self, step: str) -> list[Ended]:
        return self.forked[step] if step in self.forked else super().items_of(step)

    def resolution(self) -> tuple[None, list[Ended]]:
        return None, self.forked[self.branch.step]

    def spend(self, input_tokens: int, output_tokens: int, cost: Decimal | float, **call: str) -> None:
        self.meter.spend(input_tokens, output_tokens, cost, **call)

    def check_budget(self) -> None:
        self.meter.check_budget()

    def _own_writes(self) -> list[tuple[int, str, int, str, str]]:
        return written_before(self.start.pk)

    def _earlier(self) -> QuerySet[Attempt]:
        return super()._earlier().filter(pk__lt=self.up_to)

    def _noted(self) -> tuple[ancestry.Notes, QuerySet[Attempt]]:
        shared, own = super()._noted()
        return shared, own.filter(pk__lt=self.up_to)
