from datetime import date
from typing import TYPE_CHECKING, Any

from workflows.todos.models import Todo

if TYPE_CHECKING:
    from project.accounts.models import User


def read_todos(user: "User", today: date) -> list[dict[str, Any]]:
    """The user's open todos, most urgent first, each with its `title`, `due` and `priority`."""
    todos = Todo.objects.open().filter(owner=user).by_urgency(today)
    return [dict(todo) for todo in todos.values("title", "due", "priority")]
