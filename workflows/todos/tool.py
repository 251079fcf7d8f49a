from datetime import date
from typing import Any

from workflows.support import past
from workflows.support.people import User
from workflows.todos.models import Todo


def read_todos(user: User, today: date) -> list[dict[str, Any]]:
    """The user's open todos, most urgent first, each with its `title`, `due` and `priority`."""
    past.require_the_present()
    todos = Todo.objects.open().filter(owner=user).by_urgency(today)
    return [dict(todo) for todo in todos.values("title", "due", "priority")]
