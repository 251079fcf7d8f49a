from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from approvals.audit.refusals import refusals_recorded
from approvals.models import Action
from workflows.people import Role, require_role
from workflows.redaction import storable
from workflows.refusals import NotAllowed
from workflows.web.request import Request

if TYPE_CHECKING:
    from project.accounts.models import User


def find_action(public_id: str) -> Action:
    """For a decision, which checks and records the person's right by itself."""
    return get_object_or_404(Action.objects.select_related("requester", "run"), public_id=storable(public_id))


def get_action(user: "User", public_id: str) -> Action:
    action = find_action(public_id)
    if not Action.objects.visible_to(user).filter(pk=action.pk).exists():
        raise NotAllowed(_("This action belongs to someone else, and is not yours to judge."))
    return action


def require_reader(user: "User") -> None:
    if not user.reads_everything:
        raise NotAllowed(_("Only admins and auditors can see this page."))


def for_admins_and_auditors(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Both may read the page. Only an admin may post to it, and anyone else's try is recorded."""

    @wraps(view)
    def guarded(request: Request, **arguments: Any) -> HttpResponse:
        if request.method == "POST":
            with refusals_recorded(request.user, "change the policy"):
                require_role(request.user, Role.ADMIN)
        require_reader(request.user)
        return view(request, **arguments)

    return guarded
