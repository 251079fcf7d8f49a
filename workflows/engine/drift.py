"""What happens to a run when its workflow has been edited since it began.

It goes on under the new definition if every step that it could still have reached is there, as the same kind of step,
and no `only_through` rule would be broken. Functions, labels, retries and added steps may change freely.
"""

from collections.abc import Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.definitions import registry, shapes
from workflows.definitions.workflow import Workflow
from workflows.models import Attempt, Branch, Definition, Run
from workflows.support import clock, prepared
from workflows.support.people import speaking_as

# How long after the first run of new code a deploy is given to reach the workers.
DEPLOY_SECONDS = 600


def stored(workflow: Workflow) -> str:
    if not _known(workflow.digest):
        definition = Definition(digest=workflow.digest, shape=workflow.shape, stored_at=clock.now())
        Definition.objects.bulk_create([definition], ignore_conflicts=True)
    return workflow.digest


@prepared.query
def _known(digest: str) -> QuerySet[Definition, tuple[str]]:
    return Definition.objects.filter(pk=digest).values_list("pk")


def awaits_deploy(run: Run) -> bool:
    """Whether its definition has just appeared, and since this process loaded its own, which is then the older one."""
    stored_at = run.definition.stored_at
    limit = min(registry.seconds_held(run.workflow), DEPLOY_SECONDS)
    return stored_at is not None and (clock.now() - stored_at).total_seconds() < limit


def adopt(run: Run, workflow: Workflow | None) -> str:
    """Move a locked run to the present definition, or say why that is unsafe."""
    if workflow and workflow.digest == run.definition_id:
        return ""
    with speaking_as(run.requester):
        if workflow is None:
            return not_installed(run)
        for problem in problems(run, workflow, ahead=True):
            message = _(
                "The workflow changed while this run waited. %(problem)s Retry it, or run it again from a step."
            )
            return message % {"problem": problem}
    run.definition_id = stored(workflow)
    run.save(update_fields=["definition"])
    return ""


def not_installed(run: Run) -> str:
    return _("The workflow “%(name)s” is no longer installed.") % {"name": run.workflow}


def problems(run: Run, workflow: Workflow, *, ahead: bool) -> Iterator[str]:
    """Without `ahead`, only what would make going on impossible or unverified: a person has accepted the rest."""
    unfinished = run.branches.filter(undoes=None).exclude(status__in=[Branch.Status.DONE, Branch.Status.REJECTED])
    # A branch under a fork that has been joined is history, even if it failed.
    joined = unfinished.filter(fork__status=Attempt.Status.COMPLETED) | unfinished.filter(fork__gave_up=True)
    places = {(tuple(scope), step) for scope, step in unfinished.exclude(pk__in=joined).values_list("scope", "step")}
    for scope, step in sorted(places):
        old, new = shapes.within(run.definition.shape, scope), shapes.within(workflow.shape, scope)
        for name in _still_to_come(old, step) if ahead else [step]:
            before, after = shapes.nodes_in(old).get(name), shapes.nodes_in(new).get(name)
            if after is None or (before and before["kind"] != after["kind"]):
                yield _("The step “%(step)s” was renamed, removed or made another kind of step.") % {"step": name}
        yield from unverified(run, workflow, scope, step)


def unverified(run: Run, workflow: Workflow, scope: tuple[str, ...], step: str) -> Iterator[str]:
    """The `only_through` rules that the run would break by going on from this step."""
    inner = workflow.within(scope)
    if inner is None or not inner.only_through:
        return
    passed = run.attempts.filter(status__in=[Attempt.Status.COMPLETED, Attempt.Status.KEPT], gave_up=False)
    for lane in shapes.lanes_in(inner.shape):
        if step in (node["name"] for node in lane):
            for target, gate in inner.only_through.items():
                if target in shapes.avoiding(lane, gate, step) and not passed.filter(step=gate).exists():
                    yield _("It would reach “%(target)s” without passing “%(gate)s”.") % {
                        "target": target,
                        "gate": gate,
                    }


def _still_to_come(shape: shapes.Lane, step: str) -> list[str]:
    lane = next((lane for lane in shapes.lanes_in(shape) if step in (node["name"] for node in lane)), [])
    reached = shapes.paths(lane, step)
    ahead = [node for node in lane if node["name"] in reached]
    return [step, *(name for node in ahead if node["name"] != step for name in shapes.nodes_in([node]))]
