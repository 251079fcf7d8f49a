"""Passing a run's result on as an email or a task, in a linked run that waits for approval."""

from typing import Any

from django.utils.translation import gettext as _

from approvals.proposals import drafts
from project.accounts.models import User
from project.web.followups.plain_text import plain_text
from workflows.engine import runs
from workflows.engine.masks import Mask
from workflows.models import Run
from workflows.support.refusals import Conflict

WORKFLOWS = {"email": "email_result", "task": "propose_task"}


def text_of(run: Run) -> str:
    result = Mask(run).plain(run.result_json)
    if run.status != Run.Status.COMPLETED or not isinstance(result, str) or not result.strip():
        raise Conflict(_("Only a completed run whose result is text can be passed on."))
    return plain_text(result)


def propose(parent: Run, kind: str, payload: dict[str, Any], user: User) -> Run:
    """A payload that would fail is refused here, while what was typed is still on the page."""
    checked = drafts.check(kind, payload, user).payload
    return runs.start(WORKFLOWS[kind], user, checked, reference=parent.reference, parent=parent)
