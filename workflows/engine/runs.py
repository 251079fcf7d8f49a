"""What people do to runs: start, cancel and retry them."""

from collections.abc import Iterable
from typing import Any

import pydantic
from django.db import IntegrityError, transaction
from django.dispatch import Signal
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from workflows.definitions import registry, shapes
from workflows.definitions.values import INPUT, encode
from workflows.definitions.workflow import Workflow
from workflows.engine import access, branches, commit_sql, drift
from workflows.engine.driver import DRIVE
from workflows.engine.locks import lock_run
from workflows.models import Branch, Run
from workflows.support import prepared
from workflows.support.errors import PermanentError
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Conflict, Invalid
from workflows.support.validation import explain_all

MAX_LABEL = 200
ERASED = gettext_lazy("Someone's data was erased from this run, so it can't be retried or run again.")

# Sent with `run`, under its lock, when a failed run is set going again.
retried = Signal()


def find_workflow(name: str, *, listed_only: bool = False) -> Workflow:
    workflow = registry.find(name)
    if workflow is None or (listed_only and not workflow.listed):
        known = ", ".join(workflow.name for workflow in registry.listed())
        message = _("There is no workflow called “%(name)s”. There are: %(known)s.")
        raise Invalid(message % {"name": storable(name)[:MAX_LABEL], "known": known})
    return workflow


def start(
    workflow: Workflow | str,
    user: User,
    input: dict[str, Any] | None = None,
    *,
    idempotency_key: str | None = None,
    reference: str = "",
    parent: Run | None = None,
) -> Run:
    """Queue a run. The same person's second start with the same key gives the first run."""
    workflow = find_workflow(workflow) if isinstance(workflow, str) else workflow
    access.require_may_start(user, workflow)
    input_json = checked_input(workflow, {} if input is None else input)
    run = Run(workflow=workflow.name, requester=user, input_json=input_json, parent=parent)
    run.reference, run.idempotency_key = short_text(reference.strip()), short_text(idempotency_key or "") or None
    return queue(run, workflow, workflow.first, computed=_computed(workflow, input or {}))[0]


def _computed(workflow: Workflow, given: dict[str, Any]) -> set[str]:
    """The input's fields that a `default_factory` filled in, and that may therefore differ between equal starts."""
    fields = workflow.input.model_fields if workflow.input else {}
    return {name for name, info in fields.items() if info.default_factory and not {name, info.alias} & given.keys()}


def queue(run: Run, workflow: Workflow, step: str, computed: Iterable[str] = ()) -> tuple[Run, Branch | None]:
    """Store a new run that begins at this step. If its key was used before: that run, and no branch."""
    run.definition_id, run.is_private = workflow.digest, workflow.private
    branch = Branch(step=step, due_at=run.created_at)
    try:
        if not commit_sql.queue_run(run, branch):
            with transaction.atomic():
                drift.stored(workflow)
                branch.run = prepared.insert(run)
                prepared.insert(branch)
    except IntegrityError:
        if run.idempotency_key is None:
            raise
        first = Run.objects.get(requester=run.requester, idempotency_key=run.idempotency_key)
        ignored = dict.fromkeys(computed)
        if first.workflow != run.workflow or first.input | ignored != run.input | ignored:
            raise Conflict(_("That idempotency key already started a run with another workflow or input.")) from None
        return first, None
    branch.run = run
    DRIVE.wake(branch.pk)
    return run, branch


@transaction.atomic
def cancel(run: Run, user: User) -> Run:
    access.require_may_operate(user, run)
    run = lock_run(run.pk)
    if run.ending and run.ending != Run.Status.CANCELLED:
        raise Conflict(_("This run has already ended, so it can't be cancelled."))
    # A step under way is waited for only where something would have to be undone, and so must be known.
    abandon = not any(node["compensates"] for node in shapes.every_node(run.definition.shape))
    branches.halt(
        run, Run.Status.CANCELLED, _("Cancelled by %(person)s.") % {"person": user}, undo=True, abandon=abandon
    )
    branches.update_status(run)
    return run


def why_not_retry(run: Run) -> str:
    if run.status != Run.Status.FAILED:
        return _("Only a failed run can be retried.")
    if run.erased_at:
        return str(ERASED)
    if run.pruned_at:
        return _("This run is being deleted.")
    if run.branches.exclude(undoes=None).exists():
        return _("This run's finished work was undone, so it can't be retried. Run it again instead.")
    workflow = registry.find(run.workflow)
    if workflow is None:
        return drift.not_installed(run)
    for problem in drift.problems(run, workflow, ahead=False):
        return _("%(problem)s Run it again from an earlier step instead.") % {"problem": problem}
    return ""


def retry(run: Run, user: User) -> Run:
    """Go on from the failed step, under the workflow as it now is, keeping finished work."""
    access.require_may_operate(user, run)
    workflow = registry.find(run.workflow)
    with transaction.atomic():
        run = lock_run(run.pk)
        if (reason := why_not_retry(run)) or workflow is None:
            raise Conflict(reason)
        access.require_may_start(user, workflow)
        run.definition_id = drift.stored(workflow)
        run.status, run.ending, run.error, run.undo, run.finished_at = Run.Status.RUNNING, "", "", False, None
        run.save()
        retried.send(Run, run=run)
        branches.revive(run, branches.main_line(run))
        branches.update_status(run)
    return run


def short_text(text: str) -> str:
    if len(text) > MAX_LABEL or storable(text) != text:
        raise Invalid(
            _("A reference or idempotency key must be plain text of at most %(limit)d characters.")
            % {"limit": MAX_LABEL}
        )
    return text


def checked_input(workflow: Workflow, given: Any) -> str:
    if not isinstance(given, dict):
        raise Invalid(_("The input must be an object of names and values."))
    try:
        return encode(INPUT, workflow.input.model_validate(given).model_dump() if workflow.input else given)
    except pydantic.ValidationError as error:
        raise Invalid(_("The input is not valid. %(problems)s") % {"problems": storable(explain_all(error))}) from None
    except PermanentError as error:
        raise Invalid(str(error)) from None
