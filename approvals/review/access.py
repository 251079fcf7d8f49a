from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _

from approvals.audit.chain import refusals_recorded
from approvals.models import Action
from workflows.support import prepared
from workflows.support.people import Role, User, require_role
from workflows.support.redaction import storable
from workflows.support.refusals import NotAllowed
from workflows.web.request import Request


def find_action(public_id: str) -> Action:
    """For a decision, which checks and records the person's right by itself."""
    for action in _with_id(storable(public_id)):
        return action
    raise Http404


@prepared.query
def _with_id(public_id: str) -> QuerySet[Action]:
    return Action.objects.select_related("requester").filter(public_id=public_id)


def get_action(user: User, public_id: str) -> Action:
    action = find_action(public_id)
    is_plainly_theirs = user.reads_everything or user.pk == action.requester_id
    if not is_plainly_theirs and not Action.objects.visible_to(user).filter(pk=action.pk).exists():
        raise NotAllowed(_("This action belongs to someone else, and is not yours to judge."))
    return action


def require_reader(user: User) -> None:
    if not user.reads_everything:
        raise NotAllowed(_("Only admins and auditors can see this page."))


def for_admins_and_auditors(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Both may read the page. Only an admin may post to it, and a post that is refused is recorded."""

    @wraps(view)
    def guarded(request: Request, **arguments: Any) -> HttpResponse:
        if request.method == "POST":
            with refusals_recorded(request.user, f"POST {request.path}"):
                require_role(request.user, Role.ADMIN)
                return view(request, **arguments)
        require_reader(request.user)
        return view(request, **arguments)

    return guarded
