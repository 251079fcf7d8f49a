"""Who may use a source, and who may change it. In place of a user, None is whoever has the command line."""

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from workflows.sources.models import Source
from workflows.support.people import COMMAND_LINE, Role, User, has_role, require_role
from workflows.support.refusals import Invalid, NotAllowed


class SourceForbidden(NotAllowed, PermissionError):
    """Trying again or rewriting the query would not help."""


class UnknownSource(Invalid, PermissionError):
    """There is none of that name, or it is someone else's. Telling which would let a private name be guessed."""


def usable_by(user: User | None) -> QuerySet[Source]:
    sources = Source.objects.all()
    if user and not user.is_active and user.username != COMMAND_LINE:
        return sources.none()
    if user is None or user.reads_everything:
        return sources
    named = Source.people.through.objects.filter(user=user).values("source")
    in_group = Source.groups.through.objects.filter(group__user=user).values("source")
    return sources.filter(Q(everyone=True) | Q(owner=user) | Q(pk__in=named) | Q(pk__in=in_group))


def may_change(user: User | None, source: Source) -> bool:
    return user is None or has_role(user, Role.ADMIN) or (has_role(user, Role.MEMBER) and source.owner_id == user.pk)


def require_changer(user: User | None, source: Source) -> None:
    if user:
        require_role(user, Role.MEMBER)
    if not may_change(user, source):
        raise NotAllowed(_("Only the owner of “%(name)s” or an admin can change it.") % {"name": source.name})
