"""Todos from a spreadsheet: all of them or, if a row is wrong, none."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.utils.translation import gettext as _

from workflows import clock
from workflows.refusals import Invalid
from workflows.sources.todos.changes import checked
from workflows.sources.todos.models import Todo

if TYPE_CHECKING:
    from project.accounts.models import User

MOST_ROWS = 2000
MOST_BYTES = 5_000_000
HEADINGS = {
    "title": "title task taskname todo name subject content 標題 任務 事項 待辦 待辦事項 名稱 主旨",
    "notes": "notes note description details 備註 說明 描述",
    "due": "due duedate deadline date 到期 到期日 期限 截止日 截止日期 日期",
    "priority": "priority 優先 優先順序 優先度 優先級",
    "done": "done completed status 完成 已完成 狀態",
}
PRIORITIES = {"high": "high urgent 1 p1 高 緊急", "normal": "normal medium 2 p2 中 一般 普通", "low": "low 3 p3 低"}
DONE = {
    "yes": "yes y true 1 x done complete completed closed 是 完成 已完成",
    "no": "no n false 0 open todo pending notstarted inprogress 否 未完成 待辦 進行中",
}


@dataclass(frozen=True)
class Imported:
    added: int
    known: int
    warnings: list[str]


def import_todos(owner: "User", data: bytes, filename: str) -> Imported:
    """Add the rows that the owner does not already have, going by title and due date."""
    from workflows.sources.tables.reading import read_rows

    if len(data) > MOST_BYTES:
        raise Invalid(_("This file is larger than %(size)d MB.") % {"size": MOST_BYTES // 1_000_000})
    table = read_rows(data, filename, max_rows=MOST_ROWS)
    columns = _columns(table.header)
    todos = []
    for line, row in zip(table.lines, table.rows, strict=True):
        try:
            todos.append(_todo(owner, {field: row[index] for field, index in columns.items()}))
        except Invalid as error:
            message = _("Nothing was imported. Line %(line)s: %(problem)s") % {"line": line, "problem": error}
            raise Invalid(" ".join([message, *table.warnings])) from error

    with transaction.atomic():
        # Two uploads of one file must not both find it new.
        get_user_model().objects.select_for_update(no_key=True).get(pk=owner.pk)
        known = set(Todo.objects.kept().filter(owner=owner).values_list("title", "due"))
        added = Todo.objects.bulk_create(todo for todo in todos if (todo.title, todo.due) not in known)
    warnings = list(table.warnings)
    if unused := [name for index, name in enumerate(table.header) if index not in columns.values()]:
        warnings.append(_("These columns were not used: %(names)s.") % {"names": ", ".join(unused)})
    return Imported(len(added), len(todos) - len(added), warnings)


def _columns(header: list[str]) -> dict[str, int]:
    names = [_word(name) for name in header]
    columns = {}
    for field, headings in HEADINGS.items():
        if found := [heading for heading in headings.split() if heading in names]:
            columns[field] = names.index(found[0])
    if "title" not in columns:
        raise Invalid(
            _("The first row needs a column called “title”. It has: %(names)s.") % {"names": ", ".join(header)}
        )
    return columns


def _todo(owner: "User", cells: dict[str, Any]) -> Todo:
    priority = _choice(cells.get("priority"), PRIORITIES, _("“%(value)s” is not a priority. Use high, normal or low."))
    done = _choice(cells.get("done"), DONE, _("“%(value)s” does not say whether it is done. Use yes or no."))
    return checked(
        Todo(
            owner=owner,
            title=_text(cells["title"]),
            notes=_text(cells.get("notes")),
            due=_date(cells.get("due")),
            priority=priority or Todo.Priority.NORMAL,
            done_at=clock.now() if done == "yes" else None,
        )
    )


def _date(cell: Any) -> date | None:
    if isinstance(cell, date):
        return cell.date() if isinstance(cell, datetime) else cell
    if not _text(cell):
        return None
    try:
        # One bad cell leaves its whole column as text, and the error should name that cell's line.
        return date.fromisoformat(_text(cell))
    except ValueError:
        message = _("“%(value)s” is not a clear date. Write it year first, such as 2027-03-04.")
        raise Invalid(message % {"value": cell}) from None


def _choice(cell: Any, choices: dict[str, str], complaint: str) -> str:
    if not _text(cell):
        return ""
    for choice, words in choices.items():
        if _word(cell) in words.split():
            return choice
    raise Invalid(complaint % {"value": cell})


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _word(cell: Any) -> str:
    return re.sub(r"[\W_]", "", _text(cell).casefold())
