"""The action that changes a step's guidance, and going back on it."""

from typing import Any, ClassVar

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import Field, field_validator

from approvals import audit
from approvals.audit.chain import refusals_recorded
from approvals.kinds.base import Kind, Sending
from approvals.learning import cases, leaks
from approvals.models import Switches
from approvals.policy import probation
from workflows import models
from workflows.definitions import outline, registry
from workflows.definitions.steps import Step
from workflows.engine import runs
from workflows.support.people import Role, User, require_role
from workflows.support.refusals import Conflict, Invalid

LONGEST, CASES_COMPARED = 5000, 300


def steps_of(workflow: str) -> dict[str, Step]:
    """Those that guidance can be for."""
    every = outline.within(runs.find_workflow(workflow))
    return {step.name: step for step in every if step.kind not in ("parallel", "sleep") and not step.guided_as}


def find_step(workflow: str, step: str) -> Step:
    if found := steps_of(workflow).get(step):
        return found
    names = {"workflow": workflow, "step": step[:200], "known": ", ".join(steps_of(workflow))}
    raise Invalid(_("The workflow “%(workflow)s” has no step “%(step)s”. Its steps are: %(known)s.") % names)


def callers(workflow: str) -> list[str]:
    """The steps whose guidance reached Claude, or would have, in its latest runs. The last to call comes first."""
    every = {step.name: step for step in outline.within(runs.find_workflow(workflow))}
    latest = models.Run.objects.filter(workflow=workflow).order_by("-pk").values("pk")[:50]
    calls = models.Call.objects.filter(attempt__run__in=latest).exclude(model="").order_by("-pk")
    names = (
        name
        for scope, step in calls.values_list("attempt__branch__scope", "attempt__step")[:500]
        for name in [step, *scope[::-1]]
    )
    return list(dict.fromkeys(every[name].guided_as or name for name in names if name in every))


def why_idle(workflow: str, step: str) -> str:
    if step in (found := callers(workflow)) or not found:
        return ""
    words = _("This step has not called Claude lately, so guidance for it may do nothing. These have: %(steps)s.")
    return words % {"steps": ", ".join(str(step.label) for step in steps_of(workflow).values() if step.name in found)}


def versions(workflow: str, step: str) -> QuerySet[models.Guidance]:
    """Newest first."""
    return models.Guidance.objects.filter(workflow=workflow, step=step).order_by("-number")


def in_use(workflow: str, step: str) -> str:
    return newest.text if (newest := versions(workflow, step).first()) else ""


def as_it_is_now(workflow: str, step: str) -> Q:
    """Actions whose runs began while that step had the guidance that it has now."""
    present, found, until = in_use(workflow, step), Q(pk=None), Q(pk__isnull=False)
    for version in versions(workflow, step):
        if version.text == present:
            found |= until & Q(run__created_at__gte=version.created_at)
        until = Q(run__created_at__lt=version.created_at)
    return found if present else found | until


class Guidance(Kind, name="guidance", label=gettext_lazy("Guidance"), locked=["workflow", "step"]):
    """Replaces what that step's calls to Claude are told, in every run from then on. Only an admin can approve it."""

    card_template: ClassVar[str] = "approvals/cards/guidance.html"
    _is_for_admins: ClassVar[bool] = True

    workflow: str = Field(max_length=200)
    step: str = Field(max_length=200)
    text: str = Field(max_length=LONGEST, description="All of the guidance. Empty means none.")

    @field_validator("text")
    @classmethod
    def _trimmed(cls, text: str) -> str:
        return text.strip()

    def resolve(self, requester: User) -> dict[str, Any]:
        find_step(self.workflow, self.step)
        return {}

    def preview(self) -> str:
        names = {"step": find_step(self.workflow, self.step).label, "workflow": registry.label(self.workflow)}
        return _("Guidance for “%(step)s” in “%(workflow)s”") % names

    def consequence(self) -> str:
        return _("Approve and use from now on")

    def is_safe_to_repeat(self) -> bool:
        return True

    def _cautions(self, reader: User) -> list[str]:
        past = cases.newest(cases.decided(reader).filter(workflow=self.workflow), CASES_COMPARED)
        words = _("This repeats %(what)s from past cases. It would be in every run's prompt, whoever the run is for.")
        found = leaks.repeated(self.text, past, reader)
        leak = words % {"what": ", ".join(f"“{each}”" for each in found[:20])} if found else ""
        return list(filter(None, [leak, why_idle(self.workflow, self.step)]))

    def execute(self, sending: Sending) -> dict[str, int]:
        with transaction.atomic():
            Switches.locked()
            done = models.Guidance.objects.filter(action=sending.idempotency_key).first()
            by = ", ".join(map(str, sending.approvers))
            made = done or _add(self.workflow, self.step, self.text, by, action=sending.idempotency_key)
        return {"version": made.number}


def earlier(newest: models.Guidance) -> int | None:
    """The version that going back leads to, where 0 is no guidance. Going back twice goes further, and not forth."""
    while newest.restores:
        newest = versions(newest.workflow, newest.step).get(number=newest.restores)
    return None if newest.restores == 0 else newest.number - 1


def go_back(admin: User, workflow: str, step: str, seen: int) -> models.Guidance:
    """This needs no approval: what it restores was signed when it first came into use."""
    with refusals_recorded(admin, "go back"), transaction.atomic():
        require_role(admin, Role.ADMIN)
        Switches.locked()
        newest = versions(workflow, step).first()
        if not newest or newest.number != seen or (number := earlier(newest)) is None:
            raise Conflict(_("The guidance has changed since you opened this. Look at it again."))
        text = versions(workflow, step).get(number=number).text if number else ""
        made = _add(workflow, step, text, str(admin), restores=number)
        audit.record(
            admin, "guidance.restored", f"{workflow}/{step}", before={"version": seen}, after={"version": number}
        )
    return made


def _add(workflow: str, step: str, text: str, by: str, **origin: Any) -> models.Guidance:
    number = versions(workflow, step).count() + 1
    probation.guidance_changed(workflow)
    return models.Guidance.objects.create(workflow=workflow, step=step, number=number, text=text, by=by[:300], **origin)
