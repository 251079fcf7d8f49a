"""Running one attempt's code, with no transaction open, and working out what must be committed."""

import logging
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from django.utils.translation import gettext as _

from workflows.definitions.outcomes import Again, Done, Fail, Fork, Outcome, Rejected, Skipped, Suspend
from workflows.definitions.pauses import DEFAULT_DEADLINE, ask, unanswered
from workflows.definitions.shapes import END
from workflows.definitions.state import State, sheet_of
from workflows.definitions.steps import Route, Step
from workflows.definitions.values import ACTION, ASKED, KEPT, decode, encode
from workflows.definitions.worksheet import Worksheet
from workflows.engine import readings, retries
from workflows.engine.ancestry import unpack
from workflows.engine.budget import OverBudget
from workflows.engine.position import Position
from workflows.engine.undo import Undo
from workflows.models import Attempt, Branch
from workflows.runtime import outages
from workflows.support.errors import MissingInput, PermanentError

log = logging.getLogger(__name__)
Status = Attempt.Status

MAX_RECOVERIES = 4
FRAMES_AT_EACH_END = 6


@dataclass(frozen=True)
class Goto:
    step: str
    visit: int
    refused: str = ""  # why the step may not be visited again


@dataclass(frozen=True)
class Retry:
    seconds: float


@dataclass(frozen=True)
class End:
    status: str
    error: str = ""
    spares: bool = False


@dataclass(frozen=True)
class Halt:
    error: str


@dataclass(frozen=True)
class OpenWait:
    kind: str
    data_json: str
    due_at: datetime | None


Move = Goto | Retry | End | Halt | OpenWait | Fork


@dataclass
class Record:
    """All that is stored about an attempt's end, and the branch's next move. Plain data: it may cross processes."""

    status: str
    move: Move
    writes: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    evidence_json: str = ""
    reasons: list[dict[str, object]] = field(default_factory=list)
    error: str = ""
    gave_up: bool = False
    undo_when: str = ""


def step_at(position: Position) -> Step:
    step = Undo(position.branch.step, position.step) if position.branch.undoes_id else position.step
    assert step, "the definition is checked before a step runs"
    return step


def _frames(error: BaseException) -> str:
    """From the author's function down. Of a deep stack, both ends: the author's lines, and where it broke."""
    frames = traceback.extract_tb(error.__traceback__)
    modules = [frame.f_globals.get("__name__", "") for frame, _line in traceback.walk_tb(error.__traceback__)]
    first = next((at for at, name in enumerate(modules) if not name.startswith(("workflows.", "approvals."))), 0)
    lines = traceback.format_list(frames[first:])
    if len(lines) > 2 * FRAMES_AT_EACH_END:
        lines[FRAMES_AT_EACH_END:-FRAMES_AT_EACH_END] = ["  ...\n"]
    return "".join(lines)


class Execution:
    def __init__(self, position: Position, waiting: Attempt | None) -> None:
        """`waiting` is the attempt to resume, if its wait or its branches have just ended."""
        self.position, self.branch, self.waiting = position, position.branch, waiting
        self.step = step_at(position)
        self.state = State(position)
        self.kept_key = f"{KEPT}{self.branch.pk}"

    @property
    def sheet(self) -> Worksheet:
        return sheet_of(self.state)

    def run(self) -> Record:
        if self.branch.recoveries >= MAX_RECOVERIES:
            message = _("Its worker died %(count)d times while running it, so it was not tried again.")
            return self.fail(PermanentError(message % {"count": self.branch.recoveries}))
        try:
            return self._conclude(self._resume(self.waiting) if self.waiting else self._begin())
        except MissingInput as missing:
            self.state = State(self.position)
            seconds = DEFAULT_DEADLINE.total_seconds()
            return self._conclude(ask(missing.question, missing.choices, seconds=seconds, missing=missing.key))
        except (Exception, SystemExit) as error:
            if outages.is_outage(error):
                raise
            return self.fail(error)

    def fail(self, error: BaseException) -> Record:
        """The record of an attempt that raised. Its writes are dropped."""
        if isinstance(error, OverBudget):
            return Record(Status.FAILED, Halt(str(error)), error=str(error))
        cause = self._cause(error)
        log.warning("Step %s failed: %s", self.branch.step, cause)
        # Beginning again after a wait would fork or ask a second time, so a failure while resuming is final.
        seconds = None if self.waiting else retries.delay_after(error, self.step, self.branch.failures)
        if seconds is not None:
            record = Record(Status.FAILED, Retry(seconds), error=cause)
        else:
            record = self._give_up(Fail(cause))
        if error.__traceback__ and not isinstance(error, PermanentError):
            record.reasons.append({"kind": "traceback", "text": self.sheet.shown(_frames(error))})
        return record

    def _cause(self, error: BaseException) -> str:
        return retries.describe(error, self.position.mask.text)

    def check_budget(self) -> None:
        self.state.check_budget()

    def _begin(self) -> Outcome:
        self.check_budget()
        if self.kept_key in self.position.values and (
            went_to := self.state.get(self.kept_key).pop(self.step.name, None)
        ):
            return Done(goto=went_to, note=_("It was done before the run went back, so it was not repeated."))
        if not self.step.applies(self.state):
            return Skipped()
        missing = [key for key in self.step.requires if not self.state.has(key)]
        if missing:
            return Fail(
                _("It needs %(keys)s, which no earlier step set.") % {"keys": ", ".join(f"“{k}”" for k in missing)}
            )
        return self.step.begin(self.state)

    def _resume(self, attempt: Attempt) -> Outcome:
        for key, text in unpack(attempt.output_json).items():
            self.sheet.put(key, decode(key, text))
        wait, resolution = self.position.resolution()
        if not (wait and wait.kind == "question" and "missing" in wait.data):
            return self.step.resume(self.state, resolution)
        if resolution is None:
            return unanswered()
        self.state.set(wait.data["missing"], resolution["value"])
        if self.step.kind == "item":
            self.sheet.put(ASKED + wait.data["missing"], True)
        return Again()

    def _conclude(self, outcome: Outcome) -> Record:
        match outcome:
            case Done(goto, note, undo_when, kept, rereads):
                if rereads:
                    self.sheet.reasons.append(readings.WENT_BACK)
                if kept:
                    self.sheet.put(self.kept_key, kept)
                if note:
                    self.sheet.reasons.append({"kind": "note", "text": self.sheet.shown(note)})
                record = self._keep(Status.COMPLETED, lambda: self._next(goto))
                record.undo_when = "failed cancelled" if self.step.compensate and not goto else undo_when
                return record
            case Skipped():
                return self._keep(Status.SKIPPED, self._next)
            case Again():
                return self._keep(Status.CONTINUED, lambda: Goto(self.branch.step, self.branch.visit))
            case Suspend(kind, data, due_at):
                return self._keep(Status.WAITING, lambda: OpenWait(kind, encode(kind, data), due_at))
            case Fork():
                return self._keep(Status.WAITING, lambda: outcome)
            case Fail():
                return self._give_up(outcome)
            case Rejected(message):
                return self._without_step(
                    Status.REJECTED, message, End(Branch.Status.REJECTED, self.sheet.shown(message))
                )

    def _keep(self, status: str, choose_move: Callable[[], Move]) -> Record:
        move = choose_move()  # First, because a route is user code and may write.
        sheet = self.sheet
        evidence = encode("evidence", [dict(one) for one in sheet.evidence]) if sheet.evidence else ""
        return Record(status, move, sheet.writes(), sheet.shown_warnings(), evidence, sheet.reasons)

    def _give_up(self, failure: Fail) -> Record:
        outcome = self.step.give_up(self.state, failure)
        if not isinstance(outcome, Fail):
            self.state = State(self.position)
            record = self._conclude(outcome)
            record.error = failure.message
            return record
        named = _("“%(step)s” failed: %(cause)s") % {"step": self.step.label, "cause": failure.message}
        # An item's warning already names its step.
        summary = self.sheet.shown(failure.message if failure.passed_up or self.step.kind == "item" else named)
        return self._without_step(Status.FAILED, failure.message, End(Branch.Status.FAILED, summary, failure.spare))

    def _without_step(self, status: str, cause: str, end: End) -> Record:
        """Drop the step's writes, then end the branch or, if the step is optional, warn and go on."""
        failed, self.state = self.sheet, State(self.position)
        for key in failed.written:
            if key.startswith(ACTION):
                self.sheet.put(key, failed.get(key))
        self.sheet.warnings, self.sheet.reasons = failed.warnings, failed.reasons
        if self.step.required:
            record = self._keep(status, lambda: end)
        else:
            self.state.warn(end.error)
            self.position.giving_up = self.branch.step
            try:
                record = self._keep(status, self._next)
                record.gave_up = True
            except Exception as error:
                if outages.is_outage(error):
                    raise
                record = Record(status, End(Branch.Status.FAILED, f"{end.error} {self._cause(error)}"))
            finally:
                self.position.giving_up = None
        record.error = self.sheet.shown(cause)
        return record

    def _next(self, detour: str | None = None) -> Move:
        if self.branch.undoes_id:
            return End(Branch.Status.DONE)
        workflow = self.position.workflow
        edge = detour or workflow.edges[self.step.name]
        target = edge.follow(self.state) if isinstance(edge, Route) else edge
        while target != END:
            step = workflow.steps[target]
            visits = self.branch.visit if target == self.branch.step else self.position.visits.get(target, 0)
            if step.max_visits is None or visits < step.max_visits:
                return Goto(target, visits + 1)
            if step.on_exhausted is None:
                message = _("“%(step)s” has run %(count)d times, which is its limit (max_visits).")
                return Goto(target, visits + 1, refused=message % {"step": step.label, "count": visits})
            self.sheet.reasons.append({"kind": "exhausted", "step": target, "visits": visits, "to": step.on_exhausted})
            target = step.on_exhausted
        return End(Branch.Status.DONE)
