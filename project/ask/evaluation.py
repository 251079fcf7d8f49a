"""Running a file of questions against the real model, and scoring the answers and the paths that they took."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, JsonValue, ValidationError

from project.accounts.models import User
from project.flows.ask.checker import figures
from project.flows.ask.checker.quotations import fold, has_whole
from project.flows.ask.flow import ask
from project.flows.ask.records import LONGEST_QUESTION, Text
from workflows.engine import foreground, runs
from workflows.engine.earlier_runs import state_of
from workflows.models import Run, Wait
from workflows.runtime.jobs import without_broker
from workflows.support.refusals import Invalid

LARGEST_FILE = 5_000_000
SIDE_BY_SIDE = {"write", "query", "search"}


class Case(BaseModel):
    """Other keys, such as an id or a note, are the file's own business."""

    question: Text = Field(min_length=1, max_length=LONGEST_QUESTION)
    answer: JsonValue = None
    path: list[str] | None = None
    partial: bool = False
    replies: list[str] = []
    follows: bool = False


@dataclass
class Outcome:
    """`correct` and `path_matches` are None where the case expects nothing."""

    question: str
    run: str
    answer: str
    lacks: list[Any]
    partial: bool
    error: str
    correct: bool | None
    path: list[str]
    path_matches: bool | None
    tokens: int
    cost: float
    seconds: float


def read_cases(file: Path) -> list[Case]:
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise Invalid(f"{file} is larger than {LARGEST_FILE // 1_000_000} MB.")
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise Invalid(f"{file} could not be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Invalid(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    cases = [_case(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not cases:
        raise Invalid(f"{file} has no questions. Write one JSON object on each line.")
    return cases


def _case(number: int, line: str) -> Case:
    try:
        case = Case.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"][:1]), problem["msg"]])
        raise Invalid(f"Line {number} is not a JSON object with a question. {cause}.") from None
    if unknown := set(case.path or ()) - {*ask.steps, *SIDE_BY_SIDE}:
        raise Invalid(f"The path on line {number} names “{min(unknown)}”, which is not a step of ask.")
    if not (case.path or case.partial or next(_values(case.answer), None) is not None):
        raise Invalid(f"Line {number} expects nothing. Give it an answer, a path, or both.")
    return case


def evaluate(cases: list[Case], user: User) -> Iterator[Outcome]:
    last = ""
    for case in cases:
        run = _run(case, user, last if case.follows else "")
        last = run.public_id
        yield _scored(case, run)


def _run(case: Case, user: User, follows: str) -> Run:
    with without_broker():
        given = {"question": case.question, "follows": follows, "dry_run": True}
        run = foreground.follow(runs.start(ask, user, given, reference="evaluate"), answers=case.replies)
        if run.waits.filter(kind="question", status=Wait.Status.OPEN).exists():
            run = foreground.follow(runs.cancel(run, user))
    return run


def _scored(case: Case, run: Run) -> Outcome:
    answer = state_of(run).get("answer")
    text, partial = (answer.text, bool(answer.missing)) if answer else ("", False)
    expected = list(_values(case.answer))
    lacks = [value for value in expected if not states(text, value)]
    return Outcome(
        question=case.question,
        run=run.public_id,
        answer=text,
        lacks=lacks,
        partial=partial,
        error=run.error if run.status == Run.Status.FAILED else "",
        correct=bool(answer and not lacks and partial == case.partial) if expected or case.partial else None,
        path=run.path,
        path_matches=_in_any_order(run.path) == _in_any_order(case.path) if case.path else None,
        tokens=run.tokens,
        cost=float(run.cost),
        seconds=round(run.took.total_seconds(), 2),
    )


def states(text: str, value: str | float) -> bool:
    """A number may be rounded as far as the text's own digits allow."""
    if isinstance(value, str):
        return has_whole(fold(text), fold(value))
    truth = Decimal(str(value))
    return any(each.fits(truth) and (truth >= 0 or each.sign < 0) for each in figures.read(text)[0])


def _values(answer: JsonValue) -> Iterator[str | float]:
    if isinstance(answer, list | dict):
        for item in answer.values() if isinstance(answer, dict) else answer:
            yield from _values(item)
    elif isinstance(answer, bool):
        yield "yes" if answer else "no"
    elif answer not in (None, ""):
        yield answer


def _in_any_order(path: list[str]) -> list[str]:
    """Parts run side by side, so which of their steps comes first is chance."""
    groups = groupby(path, key=SIDE_BY_SIDE.__contains__)
    return [step for together, steps in groups for step in (sorted(steps) if together else steps)]


def summary(outcomes: list[Outcome]) -> dict[str, Any]:
    def share(marks: list[bool | None]) -> dict[str, Any]:
        judged = [mark for mark in marks if mark is not None]
        return {"right": sum(judged), "of": len(judged), "share": sum(judged) / len(judged) if judged else None}

    return {
        "accuracy": share([each.correct for each in outcomes]),
        "path": share([each.path_matches for each in outcomes]),
        "tokens": sum(each.tokens for each in outcomes),
        "cost": round(sum(each.cost for each in outcomes), 6),
    }
