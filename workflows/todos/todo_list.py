"""Every change to a todo. Each is safe to repeat. Callers decide who may make it."""

from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from workflows.support import clock
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Invalid
from workflows.todos.models import Todo

EDITABLE = {"title", "notes", "due", "priority", "owner"}


def find(public_id: str) -> Todo | None:
    """The todo, unless it was deleted."""
    return Todo.objects.kept().select_related("owner").filter(public_id=storable(public_id)).first()


def find_by_key(key: str) -> Todo | None:
    """What `add` made under this key, even if it has since been deleted."""
    return Todo.objects.filter(idempotency_key=key).first()


def add(
    owner: User,
    title: str,
    *,
    notes: str = "",
    due: date | None = None,
    priority: str = Todo.Priority.NORMAL,
    proposed_by: User | None = None,
    key: str | None = None,
) -> Todo:
    todo = checked(Todo(owner=owner, title=title, notes=notes, due=due, priority=priority, proposed_by=proposed_by))
    if key is None:
        todo.save()
        return todo
    fields = {name: getattr(todo, name) for name in [*EDITABLE, "proposed_by"]}
    return Todo.objects.get_or_create(idempotency_key=key, defaults=fields)[0]


@transaction.atomic
def change(todo: Todo, *, done: bool | None = None, **fields: Any) -> Todo:
    """Set only the fields that are named, so that two changes to different fields both hold."""
    if unknown := fields.keys() - EDITABLE:
        raise TypeError(f"A todo has no editable field {unknown.pop()!r}.")
    todo = Todo.objects.select_for_update().get(pk=todo.pk)
    for name, value in fields.items():
        setattr(todo, name, value)
    if done is not None and done != todo.is_done:
        todo.done_at = clock.now() if done else None
    checked(todo).save()
    return todo


def delete(todo: Todo) -> None:
    Todo.objects.kept().filter(pk=todo.pk).update(deleted_at=clock.now())


def restore(todo: Todo) -> None:
    Todo.objects.filter(pk=todo.pk).update(deleted_at=None)


def checked(todo: Todo) -> Todo:
    """The todo with its text tidied. Raises `Invalid` if it could not be kept."""
    todo.title, todo.notes = " ".join(storable(todo.title).split()), storable(todo.notes)
    try:
        todo.clean_fields(exclude=["owner", "proposed_by"])
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        label = getattr(Todo._meta.get_field(name), "verbose_name", name)
        raise Invalid(_("%(field)s: %(problem)s") % {"field": label, "problem": messages[0]}) from error
    return todo
