from typing import TYPE_CHECKING

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from approvals.models import Action
from workflows.redaction import storable
from workflows.refusals import NotAllowed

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
