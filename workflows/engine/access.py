"""Who may see, start and operate runs."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404
from django.utils.translation import gettext as _

from workflows.definitions.workflow import Workflow
from workflows.models import Run
from workflows.support import prepared
from workflows.support.people import User, has_role, require_role
from workflows.support.redaction import storable
from workflows.support.refusals import NotAllowed

Rule = Callable[[User], QuerySet[Any] | None]
_rules: list[Rule] = []
_withholding: list[Rule] = []


def also_visible(rule: Rule) -> None:
    """Register rows, each with a `run`, that let a person see those runs beside their own."""
    _rules.append(rule)


def withheld(rule: Rule) -> None:
    """Register rows, each with a `run`, that a person may not see. That run is then only an outline to them."""
    _withholding.append(rule)


def sees_values(user: User, run: Run) -> bool:
    """Whether they may see what the run was given, worked with and said, and not only which steps it took.

    What an action holds may have come from any earlier value and gone into any later one, so it is all or nothing.
    """
    if user.reads_everything or run.requester_id == user.pk:
        return True
    copied = [run]
    while copied[-1].is_rerun and (original := copied[-1].parent):
        copied.append(original)
    return not any(rows.filter(run__in=copied).exists() for rows in _withheld_from(user))


def with_values(user: User) -> Q:
    """The runs whose values they may search. A rerun holds its original's, so it counts only for its requester."""
    if user.reads_everything:
        return Q()
    whole = [~Exists(rows.filter(run=OuterRef("pk"))) for rows in _withheld_from(user)]
    return Q(requester=user) | Q(*whole, is_rerun=False)


def _withheld_from(user: User) -> list[QuerySet[Any]]:
    return [rows for rule in _withholding if (rows := rule(user)) is not None]


def visible_runs(user: User) -> QuerySet[Run]:
    kept = Run.objects.filter(pruned_at=None)
    if user.reads_everything:
        return kept
    others = [Q(Exists(rows.filter(run=OuterRef("pk")))) for rows in _grounds(user)]
    return kept.filter(reduce(or_, others, Q(requester=user)))


def first_visible(user: User, runs: QuerySet[Run], count: int, *, newest: bool) -> list[Run]:
    """The newest or oldest of these that they may see, without reading through all that they may not."""
    sign = "-" if newest else ""
    theirs = (runs if user.reads_everything else runs.filter(requester=user)).order_by(f"{sign}id")[:count]
    if user.reads_everything or not (grounds := _grounds(user)):
        return list(theirs)
    ids = set(theirs.values_list("pk", flat=True))
    for rows in grounds:
        wanted = rows.filter(Exists(runs.filter(pk=OuterRef("run")))).order_by(f"{sign}run_id")
        ids.update(wanted.values_list("run_id", flat=True).distinct()[:count])
    return list(runs.filter(pk__in=ids).order_by(f"{sign}id")[:count])


def _grounds(user: User) -> list[QuerySet[Any]]:
    return [rows for rule in _rules if (rows := rule(user)) is not None]


def get_run(user: User, public_id: str) -> Run:
    run = next(iter(_with_id(storable(public_id))), None)
    if run is None:
        raise Http404
    if run.requester_id != user.pk and not visible_runs(user).filter(pk=run.pk).exists():
        raise NotAllowed(_("This run belongs to someone else."))
    return run


@prepared.query
def _with_id(public_id: str) -> QuerySet[Run]:
    return Run.objects.select_related("requester").filter(public_id=public_id, pruned_at=None)


def may_start(user: User, workflow: Workflow) -> bool:
    return has_role(user, workflow.role) and (not workflow.group or user.groups.filter(name=workflow.group).exists())


def require_may_start(user: User, workflow: Workflow) -> None:
    require_role(user, workflow.role)
    if not may_start(user, workflow):
        raise NotAllowed(_("Only people in the group “%(group)s” may start this workflow.") % {"group": workflow.group})


def may_operate(user: User, run: Run) -> bool:
    return user.is_admin or (run.requester_id == user.pk and not user.is_auditor)


def require_may_operate(user: User, run: Run) -> None:
    if not may_operate(user, run):
        raise NotAllowed(_("Only the person who started a run, or an admin, may do that."))
