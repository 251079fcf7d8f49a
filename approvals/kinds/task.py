from datetime import date
from typing import Any, ClassVar, Literal

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import Field, field_validator

from approvals.kinds import github
from approvals.kinds.base import Kind, Sending
from workflows.support.errors import PermanentError
from workflows.support.people import User, members
from workflows.support.refusals import Invalid
from workflows.todos import todo_list
from workflows.todos.models import Todo


class Task(Kind, name="task", label=gettext_lazy("Task"), locked=["op", "target", "tracker"]):
    """A todo in someone's list, or a GitHub issue. An update changes only the fields that are given."""

    op: Literal["create", "update", "delete"] = "create"
    target: str = Field(default="", max_length=100, description="The id of the task to update or delete.")
    title: str = Field(default="", max_length=200)
    notes: str = Field(default="", max_length=20_000)
    due: date | None = None
    priority: Literal["high", "normal", "low"] | None = None
    assignee: str = Field(default="", max_length=150, description="A username. By default, the requester.")
    status: Literal["open", "done"] | None = None
    tracker: Literal["todos", "github"] = "todos"

    card_template: ClassVar[str] = "approvals/cards/task.html"
    result_template: ClassVar[str] = "approvals/results/task.html"
    marks_point_of_no_return: ClassVar[bool] = True

    @field_validator("target", "title", "assignee", "notes", mode="before")
    @classmethod
    def _none_is_empty(cls, value: Any) -> Any:
        return "" if value is None else value

    @field_validator("title")
    @classmethod
    def _one_line(cls, title: str) -> str:
        return " ".join(title.split())

    @field_validator("priority", mode="before")
    @classmethod
    def _medium_is_normal(cls, value: Any) -> Any:
        return "normal" if value == "medium" else value

    def resolve(self, requester: User) -> dict[str, Any]:
        if self.op == "create" and not self.title:
            raise Invalid(_("A new task needs a title."))
        if self.op == "create" and (self.target or self.status == "done"):
            raise Invalid(_("A new task has no target and is not done yet. To change a task, set op to “update”."))
        if self.tracker == "github":
            return self._repository()
        if self.op == "create":
            return {"owner": _person(self.assignee or requester.username).username}
        if not (todo := todo_list.find(self.target)):
            raise Invalid(_("There is no task with the id “%(id)s”.") % {"id": self.target})
        if self.op == "update" and not self._changes():
            raise Invalid(_("An update must change something, such as the status."))
        return {"owner": todo.owner.username, "before": _snapshot(todo)}

    def preview(self) -> str:
        if self.op == "create":
            return self.title
        words = _("Change “%(title)s”") if self.op == "update" else _("Delete “%(title)s”")
        return words % {"title": self.destination["before"]["title"]}

    def recipients(self) -> list[str]:
        if self.tracker == "github":
            return [self.destination["repository"]]
        return list(dict.fromkeys(filter(None, [self.destination["owner"], self.assignee])))

    def risk(self) -> str:
        if self.op == "delete":
            return "high"
        rewrites = self.op == "update" and (self.title or self.notes or self.assignee)
        return "medium" if rewrites or self.tracker == "github" else "low"

    def consequence(self) -> str:
        if self.tracker == "github":
            return _("Approve and open an issue in %(repository)s") % self.destination
        return {
            "create": _("Approve and add to %(owner)s's todos"),
            "update": _("Approve and change %(owner)s's task"),
            "delete": _("Approve and delete %(owner)s's task"),
        }[self.op] % self.destination

    def execute(self, sending: Sending) -> dict[str, Any]:
        if self.tracker == "github":
            sending.pass_point_of_no_return()
            repository = self.destination["repository"]
            return github.create(repository, sending.idempotency_key, self.title, self._issue_body(), self.assignee)
        try:
            # One transaction, so the point of no return is passed exactly if the todo is written.
            with transaction.atomic():
                sending.pass_point_of_no_return()
                return {"id": self._write(sending).public_id}
        except Invalid as refusal:
            raise PermanentError(str(refusal)) from refusal

    def look_up(self, sending: Sending) -> dict[str, Any] | None:
        if self.tracker == "github":
            return github.find(self.destination["repository"], sending.idempotency_key)
        if self.op == "create":
            return {"id": todo.public_id} if (todo := todo_list.find_by_key(sending.idempotency_key)) else None
        # Only a try that passed the point of no return is looked up, and that was committed with the change.
        return {"id": self.target}

    def compensate(self, sending: Sending, result: Any) -> None:
        if self.tracker == "github":
            if not (issue := result or self.look_up(sending)):
                raise PermanentError(_("The issue could not be found on GitHub."))
            github.withdraw(self.destination["repository"], issue["number"])
        elif self.op == "create":
            if todo := todo_list.find_by_key(sending.idempotency_key):
                todo_list.delete(todo)
        elif self.op == "delete":
            todo_list.restore(Todo.objects.get(public_id=self.target))
        elif todo := todo_list.find(self.target):
            todo_list.change(todo, **_as_changes({name: self.destination["before"][name] for name in self._changes()}))

    def _editable(self) -> dict[str, list[str] | None]:
        if self.op == "delete":
            return {}
        people = None if self.tracker == "github" else ["", *members().values_list("username", flat=True)]
        fields = {"title": None, "assignee": people, "due": None, "priority": None, "notes": None}
        return fields | {"status": None} if self.op == "update" else fields

    def _write(self, sending: Sending) -> Todo:
        if self.op == "create":
            return todo_list.add(
                _person(self.destination["owner"]),
                self.title,
                notes=self.notes,
                due=self.due,
                priority=self.priority or Todo.Priority.NORMAL,
                proposed_by=sending.requester,
                key=sending.idempotency_key,
            )
        todo = todo_list.find(self.target)
        if not todo or _snapshot(todo) != self.destination["before"]:
            raise Invalid(_("The task was changed or deleted after this was proposed, so it was left alone."))
        if self.op == "update":
            return todo_list.change(todo, **_as_changes(self._changes()))
        todo_list.delete(todo)
        return todo

    def _changes(self) -> dict[str, Any]:
        if self.assignee:
            _person(self.assignee)
        given = self.model_dump(mode="json", include={"title", "notes", "due", "priority", "assignee", "status"})
        return {name: value for name, value in given.items() if value}

    def _repository(self) -> dict[str, Any]:
        if not (settings.GITHUB_TOKEN and settings.GITHUB_REPOSITORY):
            raise Invalid(_("GitHub is not set up. Set COUNTERSIGN_GITHUB_TOKEN and COUNTERSIGN_GITHUB_REPOSITORY."))
        if self.op != "create":
            raise Invalid(_("On GitHub a task can only be created."))
        return {"repository": settings.GITHUB_REPOSITORY}

    def _issue_body(self) -> str:
        parts = [self.notes, f"Due: {self.due}" if self.due else "", self.priority and f"Priority: {self.priority}"]
        return "\n\n".join(filter(None, parts))


def _person(username: str) -> User:
    if user := members().filter(username=username).first():
        return user
    raise Invalid(_("Nobody who can be given a task has the username “%(name)s”.") % {"name": username})


def _snapshot(todo: Todo) -> dict[str, Any]:
    return {
        "title": todo.title,
        "notes": todo.notes,
        "due": todo.due and todo.due.isoformat(),
        "priority": todo.priority,
        "assignee": todo.owner.username,
        "status": "done" if todo.is_done else "open",
    }


def _as_changes(fields: dict[str, Any]) -> dict[str, Any]:
    """Payload fields in the todo list's own terms."""
    fields = dict(fields)
    if "status" in fields:
        fields["done"] = fields.pop("status") == "done"
    if "assignee" in fields:
        fields["owner"] = _person(fields.pop("assignee"))
    if fields.get("due"):
        fields["due"] = date.fromisoformat(fields["due"])
    return fields
