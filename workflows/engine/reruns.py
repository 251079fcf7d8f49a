"""Running a finished run again from one of its steps, as a new, linked run.

What came before that step is copied, not repeated. What comes after is new work: every action is proposed afresh,
and only a person can approve it.
"""

from django.db import transaction
from django.utils.translation import gettext as _

from workflows.definitions import registry
from workflows.definitions.steps import Step
from workflows.engine import access, drift, runs
from workflows.models import Attempt, Branch, Run
from workflows.support.people import User
from workflows.support.refusals import Conflict, Invalid


def starting_points(run: Run) -> dict[str, tuple[Step, int]]:
    """The steps that it can run again from, each with the id below which its attempts are kept."""
    workflow = registry.find(run.workflow)
    if workflow is None or not run.is_over or run.erased_at:
        return {}
    main_line = {node["name"] for node in workflow.shape}
    undone = run.attempts.exclude(undoing=None).order_by("id").values_list("pk", flat=True).first()
    points = {workflow.first: (workflow.steps[workflow.first], 0)}
    reached = run.attempts.filter(branch__fork=None, branch__undoes=None, visit=1).order_by("id")
    for attempt_id, name in reached.values_list("pk", "step"):
        if name in main_line and (undone is None or attempt_id <= undone):
            points.setdefault(name, (workflow.steps[name], attempt_id))
    return points


@transaction.atomic
def rerun(original: Run, user: User, step: str, *, idempotency_key: str | None = None) -> Run:
    access.require_may_operate(user, original)
    if not original.is_over:
        raise Conflict(_("This run has not ended yet. Wait for it, or cancel it first."))
    if original.erased_at:
        raise Conflict(runs.ERASED)
    workflow, points = runs.find_workflow(original.workflow), starting_points(original)
    access.require_may_start(user, workflow)
    if step not in points:
        raise Invalid(_("It can run again only from: %(steps)s.") % {"steps": ", ".join(points)})
    new = Run(workflow=workflow.name, requester=user, input_json=original.input_json, parent=original, is_rerun=True)
    new.reference, new.idempotency_key = original.reference, runs.short_text(idempotency_key or "") or None
    run, branch = runs.queue(new, workflow, step)
    if branch:
        _keep(original, before=points[step][1], into=branch)
        for problem in drift.unverified(run, workflow, (), step):
            raise Conflict(_("%(problem)s Run it again from an earlier step instead.") % {"problem": problem})
    return run


def _keep(original: Run, before: int, into: Branch) -> None:
    kept = []
    for attempt in original.attempts.filter(id__lt=before).select_related("branch").order_by("id"):
        on_main_line = attempt.branch.fork_id is None
        succeeded = attempt.status in (Attempt.Status.COMPLETED, Attempt.Status.CONTINUED, Attempt.Status.KEPT)
        if not (succeeded or attempt.gave_up) or (original.is_private and attempt.branch.item_json):
            continue
        # A join holds what its branches wrote, so of their attempts only the findings are needed.
        kept.append(
            Attempt(
                run_id=into.run_id,
                branch=into,
                step=attempt.step,
                kind=attempt.kind,
                visit=attempt.visit if on_main_line else 0,
                number=attempt.number,
                status=Attempt.Status.KEPT,
                output_json=attempt.output_json if on_main_line else "",
                warnings_json=attempt.warnings_json,
                evidence_json=attempt.evidence_json,
                went_to=attempt.went_to,
                gave_up=attempt.gave_up,
                error=attempt.error if attempt.gave_up else "",
                queued_at=into.run.created_at,
                started_at=into.run.created_at,
                finished_at=into.run.created_at,
            )
        )
    Attempt.objects.bulk_create(kept)
