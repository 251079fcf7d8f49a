"""Run workflows in a test: on the real engine and the test database, with no worker and no waiting."""

import warnings
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Min

from workflows import stand_ins
from workflows.claude.script import script_claude, use_tool
from workflows.definitions import registry
from workflows.definitions.workflow import Workflow
from workflows.engine import questions, runs
from workflows.engine.earlier_runs import state_of
from workflows.models import Branch, Run, Wait
from workflows.runtime.jobs import JOBS, without_broker
from workflows.runtime.sweep import sweep
from workflows.sources import library
from workflows.sources.imports import import_run
from workflows.sources.tools import NO_DOCUMENTS
from workflows.stand_ins import reset_clock
from workflows.support import clock
from workflows.support.people import User, speaking_as
from workflows.support.refusals import Invalid

__all__ = ["Trial", "add_source", "advance", "drain", "reset_clock", "run", "script_claude", "use_tool"]

# Passes that the scheduler makes this seldom only tidy up, and are slow, so driving one run leaves them out.
TIDYING_SECONDS = 30


class Trial:
    """A run under test. Every property reads the database afresh."""

    def __init__(self, run: Run) -> None:
        self._id = run.pk

    def __repr__(self) -> str:
        return f"<Trial {self.status} after {self.path} {self.error}>"

    @property
    def run(self) -> Run:
        return Run.objects.get(pk=self._id)

    @property
    def status(self) -> str:
        return self.run.status

    @property
    def result(self) -> Any:
        return self.run.result

    @property
    def error(self) -> str:
        return self.run.error

    @property
    def path(self) -> list[str]:
        return self.run.path

    @property
    def warnings(self) -> list[str]:
        return self.run.warnings

    @property
    def state(self) -> dict[str, Any]:
        """The keys that the main line has set."""
        return state_of(self.run)

    @property
    def questions(self) -> list[str]:
        return [wait.data["question"] for wait in self._open_questions()]

    def answer(self, text: str, *, user: User | None = None) -> "Trial":
        """Answer the oldest open question, as the person asked unless `user` is given, and go on."""
        asked = self._open_questions()
        assert asked, f"No question is open: {self!r}"
        return self._answer(asked[0], text, user)

    def cancel(self) -> "Trial":
        with without_broker():
            runs.cancel(self.run, self.run.requester)
        return self.proceed()

    def retry(self) -> "Trial":
        with without_broker():
            runs.retry(self.run, self.run.requester)
        return self.proceed()

    def proceed(self) -> "Trial":
        """Do all that is due, moving the clock past this run's retry delays."""
        while True:
            _work(partial(sweep, TIDYING_SECONDS))
            due_at = Branch.objects.filter(run=self._id, status=Branch.Status.READY).aggregate(at=Min("due_at"))["at"]
            if due_at is None or (due_at <= clock.now() and not registry.find(self.run.workflow)):
                self._warn_of_empty_search()
                return self
            stand_ins.move_clock(max(due_at - clock.now(), timedelta()))

    def _warn_of_empty_search(self) -> None:
        run = self.run
        with speaking_as(run.requester):
            if any(str(NO_DOCUMENTS) in warning for warning in run.warnings):
                warnings.warn("search() had no documents. Add one with workflows.testing.add_source().", stacklevel=4)

    def _open_questions(self) -> list[Wait]:
        return list(Wait.objects.filter(run=self._id, kind="question", status=Wait.Status.OPEN).order_by("id"))

    def _answer(self, wait: Wait, text: str, user: User | None) -> "Trial":
        user = user or wait.assignee or get_user_model().objects.filter(groups__name=wait.group).first()
        assert user, f"The group “{wait.group}” has nobody in it to answer."
        with without_broker():
            questions.answer(wait, user, text)
        return self.proceed()


def run(
    workflow: Workflow | str,
    input: dict[str, Any] | None = None,
    *,
    user: User | None = None,
    answers: Mapping[str, str | list[str]] | None = None,
) -> Trial:
    """Start a run and take it as far as it can go. `answers` gives each asking step's answer, or several."""
    registry.load()
    if isinstance(workflow, Workflow):
        registry.add(workflow, replace=True)
    with without_broker():
        trial = Trial(runs.start(workflow, user or _tester(), input)).proceed()
    script = {step: [given] if isinstance(given, str) else list(given) for step, given in (answers or {}).items()}
    while wait := next((wait for wait in trial._open_questions() if script.get(wait.attempt.step)), None):
        trial._answer(wait, script[wait.attempt.step].pop(0), None)
    return trial


def add_source(path: str | Path, name: str | None = None, *, user: User | None = None) -> None:
    """Import a table, document or calendar for everyone to use, under the file's name unless one is given."""
    path, user = Path(path), user or _tester()
    with path.open("rb") as file, without_broker():
        upload = library.Upload(file, path.name, path.stat().st_size)
        source = library.create(user, name or path.stem, upload, everyone=True)
        trial = Trial(import_run.start(user, library.replace(user, source, upload)))
    if trial.proceed().status != Run.Status.COMPLETED:
        raise Invalid(import_run.failure(trial.run))


def drain() -> None:
    """Do the work of the scheduler and the workers, here and now, until nothing is due."""
    _work(sweep)


def advance(by: float | timedelta) -> None:
    """Move the clock forward, by seconds or a timedelta, and do what has become due."""
    stand_ins.move_clock(by if isinstance(by, timedelta) else timedelta(seconds=by))
    drain()


def _work(look_around: Callable[[], Any]) -> None:
    tried: set[object] = set()
    with without_broker(), stand_ins.in_this_process():
        while due := _due(tried) or look_around() or _due(tried):
            for key in due:
                tried.add(key)
                JOBS[key[0]].run(key[1])


def _tester() -> User:
    return get_user_model().objects.get_or_create(username="tester", defaults={"email": "tester@example.com"})[0]


def _due(tried: set[object]) -> list[tuple[str, int, object]]:
    return [key for job in JOBS.values() for row in job.due() if (key := (job.name, *row)) not in tried]
