"""Groups, which policies and questions name. They are never renamed, because workflows name them in code."""

from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from approvals import audit
from project.accounts import people
from project.accounts.models import User
from workflows.models import Wait
from workflows.support.refusals import Conflict


@transaction.atomic
def add(actor: User, name: str) -> Group:
    people.lock(actor)
    if Group.objects.filter(name__iexact=name).exists():
        raise Conflict(_("There is already a group called “%(name)s”.") % {"name": name})
    group = Group.objects.create(name=name)
    audit.record(actor, "group.added", name)
    return group


@transaction.atomic
def remove(actor: User, name: str) -> None:
    people.lock(actor)
    group = Group.objects.filter(name=name).first()
    if not group:
        return
    if Wait.objects.filter(status=Wait.Status.OPEN, group=name).exists():
        raise Conflict(_("A run is waiting for “%(name)s” to answer. Answer or cancel it first.") % {"name": name})
    members = sorted(User.objects.filter(groups=group).values_list("username", flat=True))
    try:
        group.delete()
    except ProtectedError as error:
        raise Conflict(_("A policy names “%(name)s”. Change the policy first.") % {"name": name}) from error
    audit.record(actor, "group.removed", name, members=members)
