"""Adding and changing people. Each change is audited, and there is always an admin left.

An actor of None is whoever runs a command on the server.
"""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals import audit
from approvals.models import Switches
from project.accounts import tokens
from project.accounts.models import User
from workflows.support.ids import new_public_id
from workflows.support.people import COMMAND_LINE, Role, admins, require_role
from workflows.support.refusals import Conflict, Invalid

PEOPLE_LOCK = 0x50656F70


def lock(actor: User | None = None) -> None:
    """Take turns, so that two admins can't remove each other at once. SQLite's transactions already do."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [PEOPLE_LOCK])
    if actor:
        require_role(User.objects.get(pk=actor.pk), Role.ADMIN)


def everyone() -> QuerySet[User]:
    """Real people: not the stand-in that owns the runs which commands start."""
    return User.objects.exclude(username=COMMAND_LINE)


def named(name: str) -> User:
    user = everyone().filter(username=User.normalize_username(name)).first()
    if not user:
        raise Invalid(_("Nobody is called “%(name)s”. Add them with “users add”.") % {"name": name})
    return user


@transaction.atomic
def add(actor: User | None, name: str, role: str, *, groups: Iterable[Group] = (), **profile: str) -> User:
    """They have no password until they follow a link from `passwords`."""
    lock(actor)
    user = User(username=User.normalize_username(name), role=role, **profile)
    user.set_unusable_password()
    _validate(user)
    if User.objects.filter(username__iexact=user.username).exists():
        raise Conflict(_("Someone is already called “%(name)s”. Choose another name.") % {"name": name})
    user.save()
    user.groups.set(groups)
    if user.email:
        Switches.book_refile()
    audit.record(actor, "user.added", user.username, after=_standing(user))
    return user


@transaction.atomic
def change(
    actor: User | None, user: User, *, groups: Iterable[Group] | None = None, reason: str = "", **fields: Any
) -> User:
    """Change what an admin decides: `role`, `email`, `is_active` and groups."""
    lock(actor)
    was_admin = admins().filter(pk=user.pk).exists()
    user = _apply(actor, user, fields, groups, reason)
    if was_admin and not admins().exists():
        raise Conflict(_("This is the only admin. Make someone else an admin first."))
    return user


@transaction.atomic
def change_own(user: User, **fields: str) -> User:
    """Change `language`, `time_zone`, `city` or `notice_times`. Only `emails` may pass an `email`."""
    return _apply(user, user, fields, None)


def _apply(
    actor: User | None, user: User, fields: dict[str, Any], groups: Iterable[Group] | None, reason: str = ""
) -> User:
    user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    before = _standing(user)
    if fields.get("email", user.email) != user.email:
        fields = {**fields, "unconfirmed_email": ""}
    if fields.get("is_active", user.is_active) != user.is_active:
        # On the way back in as well, so that nothing from before can ever come alive.
        fields = {**fields, "session_salt": new_public_id(), "link_salt": new_public_id()}
    for name, value in fields.items():
        setattr(user, name, value)
    _validate(user)
    user.save(update_fields=list(fields))
    if groups is not None:
        user.groups.set(groups)
    after = {name: value for name, value in _standing(user).items() if value != before[name]}
    if after:
        before = {name: before[name] for name in after}
        # Who is inside, and whose approvals count, may have changed.
        Switches.book_refile()
        if "active" in after:
            tokens.revoke_all(actor, user)
        audit.record(actor, "user.changed", user.username, reason=reason, before=before, after=after)
    return user


def _standing(user: User) -> dict[str, Any]:
    groups = sorted(user.groups.values_list("name", flat=True))
    return {"role": str(user.role), "active": user.is_active, "email": user.email, "groups": groups}


def _validate(user: User) -> None:
    try:
        user.clean_fields(exclude=["password"])
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from error
