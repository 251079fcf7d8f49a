"""The API's routes for workflows, runs and questions."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from workflows.definitions import registry
from workflows.engine import access, questions, reruns, runs
from workflows.engine.masks import Mask
from workflows.models import Run, Wait
from workflows.runtime import presence
from workflows.support.redaction import storable
from workflows.translator import for_reader
from workflows.web.request import Request
from workflows.web.scopes import needs

router = Router(tags=["Runs"])
# Under a name of its own, since the OpenAPI description keeps one shape to a name and actions have a Status too.
RunStatus = StrEnum("RunStatus", Run.Status.values)  # type: ignore[misc]


class NewRun(Schema):
    workflow: str
    input: dict[str, Any] | None = None
    idempotency_key: str | None = None
    reference: str = ""


class Rerun(Schema):
    step: str
    idempotency_key: str | None = None


class AnswerIn(Schema):
    answer: str


class Usage(Schema):
    input_tokens: int
    output_tokens: int
    cost: float


class QuestionOut(Schema):
    id: str = Field(validation_alias="public_id")
    run: str = Field(validation_alias="run.public_id")
    question: str
    choices: list[str] = Field(validation_alias="data.choices")
    deadline: datetime | None = Field(validation_alias="due_at")

    @staticmethod
    def resolve_question(wait: Wait) -> str:
        return questions.shown(wait)


class RunRow(Schema):
    id: str = Field(validation_alias="public_id")
    workflow: str
    status: RunStatus
    requester: str = Field(validation_alias="requester.username")
    reference: str
    created_at: datetime
    finished_at: datetime | None


class RunOut(RunRow):
    input: dict[str, Any] | None
    result: Any
    error: str
    warnings: list[str]
    stalled: str
    path: list[str]
    actions: list[str]
    questions: list[QuestionOut]
    usage: Usage

    @staticmethod
    def resolve_input(run: Run, context: Any) -> Any:
        return Mask(run).plain(run.input_json) if _sees_values(run, context) else None

    @staticmethod
    def resolve_result(run: Run, context: Any) -> Any:
        return Mask(run).plain(run.result_json) if _sees_values(run, context) else None

    @staticmethod
    def resolve_error(run: Run, context: Any) -> str:
        return for_reader(run.error) if _sees_values(run, context) else ""

    @staticmethod
    def resolve_warnings(run: Run, context: Any) -> list[str]:
        return [for_reader(warning) for warning in run.warnings] if _sees_values(run, context) else []

    @staticmethod
    def resolve_stalled(run: Run) -> str:
        return presence.why_stalled(presence.lacking(run.pk, run.workflow, run.status), run.workflow)

    @staticmethod
    def resolve_actions(run: Run) -> list[str]:
        return list(run.actions.order_by("id").values_list("public_id", flat=True))

    @staticmethod
    def resolve_questions(run: Run, context: Any) -> list[Wait]:
        if not _sees_values(run, context):
            return list(questions.waiting_for(context["request"].user).filter(run=run))
        return list(run.waits.filter(kind="question", status=Wait.Status.OPEN).order_by("id"))

    @staticmethod
    def resolve_usage(run: Run) -> Run:
        return run


def _sees_values(run: Run, context: Any) -> bool:
    """A command, which has no request, sees all."""
    return not context or access.sees_values(context["request"].user, run)


class WorkflowOut(Schema):
    name: str
    label: str
    description: str
    input_schema: dict[str, Any] | None


@router.get("/workflows", response=list[WorkflowOut])
@needs("read")
def list_workflows(request: Request) -> list[dict[str, Any]]:
    """The workflows that you may start."""
    return [
        {
            "name": workflow.name,
            "label": str(workflow.label),
            "description": str(workflow.description),
            "input_schema": workflow.input.model_json_schema() if workflow.input else None,
        }
        for workflow in registry.listed()
        if access.may_start(request.user, workflow)
    ]


@router.post("/runs", response=RunOut)
@needs("run")
def start_run(request: Request, body: NewRun) -> Run:
    """Start a run. Repeating an `idempotency_key` gives the run that it first started."""
    workflow = runs.find_workflow(body.workflow, listed_only=True)
    return runs.start(
        workflow, request.user, body.input, idempotency_key=body.idempotency_key, reference=body.reference
    )


@router.get("/runs", response=list[RunRow])
@needs("read")
@paginate
def list_runs(
    request: Request, workflow: str = "", status: RunStatus | None = None, reference: str = ""
) -> QuerySet[Run]:
    """The runs that you may see, newest first."""
    wanted = {"workflow": workflow, "status": status, "reference": reference}
    found = access.visible_runs(request.user).filter(**{key: storable(value) for key, value in wanted.items() if value})
    return found.select_related("requester").defer("input_json", "result_json").order_by("-id")


@router.get("/runs/{run_id}", response=RunOut)
@needs("read")
def get_run(request: Request, run_id: str) -> Run:
    return access.get_run(request.user, run_id)


@router.post("/runs/{run_id}/cancel", response=RunOut)
@needs("run")
def cancel_run(request: Request, run_id: str) -> Run:
    """The run may take a while to end: it waits for an action that is being sent, and undoes finished steps."""
    return runs.cancel(access.get_run(request.user, run_id), request.user)


@router.post("/runs/{run_id}/retry", response=RunOut)
@needs("run")
def retry_run(request: Request, run_id: str) -> Run:
    """Go on from the failed step, keeping finished work."""
    return runs.retry(access.get_run(request.user, run_id), request.user)


@router.post("/runs/{run_id}/rerun", response=RunOut)
@needs("run")
def rerun(request: Request, run_id: str, body: Rerun) -> Run:
    """Start a new, linked run at this step."""
    original = access.get_run(request.user, run_id)
    return reruns.rerun(original, request.user, body.step, idempotency_key=body.idempotency_key)


@router.get("/questions", response=list[QuestionOut])
@needs("read")
@paginate
def list_questions(request: Request) -> QuerySet[Wait]:
    """The open questions that you may answer, oldest first."""
    return questions.waiting_for(request.user)


@router.post("/questions/{question_id}/answer", response=RunOut)
@needs("run")
def answer_question(request: Request, question_id: str, body: AnswerIn) -> Run:
    wait = get_object_or_404(Wait, kind="question", public_id=storable(question_id))
    questions.answer(wait, request.user, body.answer)
    return Run.objects.get(pk=wait.run_id)
