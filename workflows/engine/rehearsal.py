"""Running today's code on a past run's state, from one step up to an action's draft. Nothing is stored.

A step that acted, asked, slept, can be undone or took its idempotency key is not run: what it stored stands.
"""

import time
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.definitions.outcomes import Done, Ended, Fork, Outcome
from workflows.definitions.outline import holds
from workflows.definitions.shapes import END
from workflows.definitions.values import decode
from workflows.definitions.workflow import Workflow
from workflows.engine import readings
from workflows.engine.ancestry import unpack
from workflows.engine.execution import End, Execution, Goto, OpenWait, Retry
from workflows.engine.past_lines import Line, Meter
from workflows.engine.rewinds import LASTING
from workflows.models import Attempt, Branch
from workflows.support import codec, past
from workflows.support.past import CannotRehearse, Past
from workflows.support.people import speaking_as

MOST_STEPS, LONGEST_PAUSE = 5000, 30
WAITS = ("action", "question", "sleep")


class Failed(BaseException):
    """A step failed, so there is nothing to compare."""


class _Reached(BaseException):
    def __init__(self, draft: Any) -> None:
        self.draft = draft


def redraft(workflow: Workflow, drafted: Attempt, step: str, meter: Meter, guidance: str | None, model: str) -> Any:
    """The payload that the attempt `drafted` would have today, or None if the run would go another way."""
    start, path = _start_for(workflow, drafted, step)
    start.run = drafted.run  # Whose requester is loaded below, since an async step could not load it.
    then = Past(
        start.started_at, Line(drafted, workflow, meter, up_to=drafted.pk + 1).evidence(), step, guidance, model
    )
    token = past.enter(then)
    try:
        with speaking_as(drafted.run.requester):
            Stage(drafted, then).play(Line(start, workflow, meter, up_to=start.pk), path)
    except _Reached as reached:
        return reached.draft
    finally:
        past.leave(token)
    return None


def _start_for(workflow: Workflow, drafted: Attempt, step: str) -> tuple[Attempt, list[Branch]]:
    """The attempt to begin at, and the branches that lead down from its own to the draft's."""
    path: list[Branch] = []
    bound: Attempt | None = drafted
    while bound:
        line = bound.branch
        earlier = line.attempts.filter(pk__lte=bound.pk).order_by("pk").defer("output_json", "evidence_json")
        found = [each for each in earlier if holds(workflow.find(line.scope, each.step), step)]
        last_time = max(
            (each.pk for each in earlier if each.step == bound.step and each.visit < bound.visit), default=0
        )
        if start := next((each for each in found if each.pk > last_time), found[0] if found else None):
            others = _like(drafted).filter(step=drafted.step, pk__gt=start.pk)
            if others.exclude(branch=drafted.branch, visit=drafted.visit).exists():
                raise CannotRehearse(_("Its step had drafted another action on the way."))
            return start, path
        path, bound = [line, *path], line.fork
    raise CannotRehearse(_("Its run did not come to the draft through this step."))


def _like(drafted: Attempt) -> QuerySet[Attempt]:
    """Those before it, outside any other foreach item."""
    before = Attempt.objects.filter(run=drafted.run_id, pk__lt=drafted.pk)
    return before.filter(branch__item_json=drafted.branch.item_json) if drafted.branch.item_json else before


class Rehearsed(Execution):
    def check_budget(self) -> None:
        """Only a call to Claude does, so that a case which has been paid for is finished."""


class PassedOver(Rehearsed):
    def __init__(self, line: Line, stored: Attempt) -> None:
        super().__init__(line, None)
        self.stored = stored

    def _begin(self) -> Outcome:
        for key, text in unpack(self.stored.output_json).items():
            self.sheet.put(key, decode(key, text))
        self.sheet.evidence += readings.evidence_in(self.stored.evidence_json or "[]")
        return Done(goto=self.stored.went_to or END)


class Stage:
    def __init__(self, drafted: Attempt, then: Past) -> None:
        self.drafted, self.then, self.steps_left = drafted, then, MOST_STEPS

    def play(self, line: Line, path: list[Branch]) -> End:
        branch, waiting = line.branch, None
        while True:
            line.visits[branch.step] = branch.visit
            record = self._execution(line, waiting).run()
            waiting, move = None, record.move
            if isinstance(move, Retry):
                branch.failures += 1
                time.sleep(min(move.seconds, LONGEST_PAUSE))
                continue
            # Claude puts a tool's failure to use. Any other would only be measured as a worse draft.
            if record.error and not line.is_a_tools:
                raise Failed(record.error)
            line.keep(record)
            match move:
                case Goto(refused=refused) if refused:
                    raise Failed(refused)
                case Goto():
                    branch.step, branch.visit, branch.failures = move.step, move.visit, 0
                case Fork():
                    line.forked[branch.step], waiting = self._fork(line, move, path), Attempt(output_json="")
                case OpenWait(kind="action"):
                    raise _Reached(codec.loads(move.data_json) if branch.step == self.drafted.step else None)
                case End():
                    return move
                case _:
                    raise CannotRehearse(_("It would ask a person something that the run did not."))

    def _execution(self, line: Line, waiting: Attempt | None) -> Execution:
        step, self.steps_left = line.step, self.steps_left - 1
        if not step or self.steps_left < 0:
            raise CannotRehearse(_("Its run does not fit the workflow as it is today."))
        self.then.is_drafting = step.kind == "action"
        if waiting or (step.kind == "action" and (step.name == self.drafted.step or line.is_a_tools)):
            return Rehearsed(line, waiting)
        branch = line.branch
        stored = Attempt.objects.filter(
            run=line.run, step=step.name, visit=branch.visit, branch__item_json=branch.item_json
        )
        stored = stored.filter(pk__lte=self.drafted.pk).order_by("pk")
        for answer in stored.filter(status=Attempt.Status.CONTINUED):
            line.values |= unpack(answer.output_json)
        if not (step.kind in WAITS or step.compensate or stored.filter(LASTING).exists()):
            return Rehearsed(line, None)
        if line.is_a_tools or step.name == self.then.step:
            raise past.changes_something()
        if done := stored.exclude(finished_at=None).last():
            return PassedOver(line, done)
        raise _Reached(None) if step.kind == "action" else past.changes_something()

    def _fork(self, line: Line, fork: Fork, path: list[Branch]) -> list[Ended]:
        step, starts = line.step, list(enumerate(fork.starts))
        if step and step.kind != "tools" and path and path[0].fork and path[0].fork.step == step.name:
            # Only the branch that holds the draft matters, since branches can't see each other.
            same = [each for each in starts if each[1].item_json and each[1].item_json == path[0].item_json]
            for index, start in (same or starts[path[0].index :])[:1]:
                self.play(line.child(start, index), path[1:])
            raise _Reached(None)
        children = [(line.child(start, index), start) for index, start in starts]
        ends = [(self.play(child, []), child, start) for child, start in children]
        found, warned = len(line.found), len(line.warned)
        for child, _start in children:
            line.found, line.warned = line.found + child.found[found:], line.warned + child.warned[warned:]
        return [
            Ended(end.status, end.error, end.spares, child.writes, start.item_json, start.label)
            for end, child, start in ends
        ]
