"""Todos from a spreadsheet: all of them or, if a row is wrong, none."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.utils.translation import gettext as _

from workflows.sources import sandbox
from workflows.sources.notes import Note
from workflows.sources.tables.cells import is_placeholder
from workflows.sources.tables.lists import Cells, read_cells, read_dates
from workflows.sources.tables.schema import Reading, column_letters
from workflows.sources.text import shorten
from workflows.support import clock
from workflows.support.people import User
from workflows.support.refusals import Invalid
from workflows.todos.models import Todo
from workflows.todos.todo_list import checked

MOST_ROWS = 2000
# The header may stand this far down, under a title.
HEADER_WITHIN = 20
MOST_BYTES = 5_000_000
HEADINGS = {
    "title": "title task taskname todo name subject content 標題 任務 事項 待辦 待辦事項 名稱 主旨 "
    "标题 任务 事项 待办 待办事项 名称",
    "notes": "notes note description details 備註 說明 描述 备注 说明",
    "due": "due duedate deadline date 到期 到期日 期限 截止日 截止日期 日期",
    "priority": "priority 優先 優先順序 優先度 優先級 优先 优先级",
    "done": "done completed status 完成 已完成 狀態 状态",
}
PRIORITIES = {
    "high": "high urgent 1 p1 高 緊急 紧急",
    "normal": "normal medium 2 p2 中 一般 普通",
    "low": "low 3 p3 低",
}
DONE = {
    "yes": "yes y true 1 x done complete completed closed 是 完成 已完成",
    "no": "no n false 0 open todo pending notstarted inprogress 否 未完成 待辦 進行中 待办 进行中",
}


@dataclass(frozen=True)
class Imported:
    added: int
    known: int
    warnings: list[str]


class Unclear(Invalid):
    """The file can be read in two ways, and nothing is imported until the person says which."""

    def __init__(self, note: Note) -> None:
        super().__init__(str(note))
        self.note = note


def import_todos(owner: User, data: bytes, filename: str, order: Reading = "date", encoding: str = "") -> Imported:
    """Add the rows that the owner does not already have, going by title and due date."""
    if len(data) > MOST_BYTES:
        raise Invalid(_("This file is larger than %(size)d MB.") % {"size": MOST_BYTES // 1_000_000})
    sheets = sandbox.read_file(read_cells, data, filename, MOST_ROWS + HEADER_WITHIN + 1, encoding)
    _ask_first(sheets[0].notes, "which_encoding")
    sheet, at = _find_header(sheets)
    header = sheet.rows[at][1]
    columns = _columns(header)
    rows = {
        line: {field: cells[index] for field, index in columns.items()}
        for line, cells in sheet.rows[at + 1 :]
        if cells != header
    }
    if len(sheet.rows) - at - 1 > MOST_ROWS:
        raise Invalid(_("This file has more than %(rows)s rows. Split it.") % {"rows": f"{MOST_ROWS:,}"})
    _refuse_split_cells(sheet, at)
    written = {line: row.get("due", "") for line, row in rows.items()}
    dates, notes = read_dates(written, header[columns.get("due", 0)], sheet.epoch, order)
    _ask_first(notes, "day_or_month", "order_assumed")
    todos = []
    for line, row in rows.items():
        try:
            todos.append(_todo(owner, row, dates.get(line)))
        except Invalid as error:
            raise _not_imported(line, error) from error

    with transaction.atomic():
        # Two uploads of one file must not both find it new.
        get_user_model().objects.select_for_update(no_key=True).get(pk=owner.pk)
        known = set(Todo.objects.kept().filter(owner=owner).values_list("title", "due"))
        added = Todo.objects.bulk_create(todo for todo in todos if (todo.title, todo.due) not in known)
    warnings = [str(each) for each in sheet.notes]
    if len(sheets) > 1:
        warnings.append(_("The file has several sheets. Only the first with a title column was read."))
    filled = [index for index in range(len(header)) if any(cells[index] for _line, cells in sheet.rows[at:])]
    if unused := [header[index] or column_letters(index) for index in filled if index not in columns.values()]:
        warnings.append(_("These columns were not used: %(names)s.") % {"names": ", ".join(unused)})
    return Imported(len(added), len(todos) - len(added), warnings)


def _ask_first(notes: list[Note], *codes: str) -> None:
    if note := next((each for each in notes if each.code in codes), None):
        raise Unclear(note)


def _refuse_split_cells(sheet: Cells, at: int) -> None:
    """A separator that was typed in a title or a note would cut it short."""
    width = max(index + 1 for index, name in enumerate(sheet.rows[at][1]) if name)
    long = [line for line, cells in sheet.rows[at + 1 :] if any(cells[width:])]
    if long and sheet.separator:
        problem = _(
            "It has more cells than the header. Name every column, "
            "and put quotation marks round a cell that has “%(mark)s” in it."
        )
        raise _not_imported(long[0], problem % {"mark": sheet.separator})


def _not_imported(line: int, problem: object) -> Invalid:
    return Invalid(_("Nothing was imported. Line %(line)s: %(problem)s") % {"line": line, "problem": problem})


def _find_header(sheets: list[Cells]) -> tuple[Cells, int]:
    """The row that names the most fields, a title among them. A list may be headed “Todo” above its real header."""
    for sheet in sheets:
        rows = [cells for _line, cells in sheet.rows[:HEADER_WITHIN]]
        named = [{} if _is_a_record(cells, rows[:at]) else _columns(cells) for at, cells in enumerate(rows)]
        if titled := [at for at, columns in enumerate(named) if "title" in columns]:
            return sheet, max(titled, key=lambda at: min(len(named[at]), 2))
    names = ", ".join(filter(None, sheets[0].rows[0][1]))
    raise Invalid(_("The first row needs a column called “title”. It has: %(names)s.") % {"names": names})


def _is_a_record(cells: list[str], above: list[list[str]]) -> bool:
    """“Milk, To do” names a title only by chance: it begins with other words, and a row above heads all its cells."""
    filled = [index for index, cell in enumerate(cells) if cell]
    is_headed = any(all(row[index] for index in filled) and not row[filled[0]].endswith((":", "：")) for row in above)
    return is_headed and filled[0] not in _columns(cells).values()


def _columns(header: list[str]) -> dict[str, int]:
    names = [_word(name) for name in header]
    columns = {}
    for field, headings in HEADINGS.items():
        if found := [heading for heading in headings.split() if heading in names]:
            columns[field] = names.index(found[0])
    return columns


def _todo(owner: User, cells: dict[str, str], due: date | None) -> Todo:
    if not due and cells.get("due") and not is_placeholder(cells["due"]):
        message = _("“%(value)s” is not a clear date. Write it year first, such as 2027-03-04.")
        raise Invalid(message % {"value": shorten(cells["due"])})
    priority = _choice(cells.get("priority"), PRIORITIES, _("“%(value)s” is not a priority. Use high, normal or low."))
    done = _choice(cells.get("done"), DONE, _("“%(value)s” does not say whether it is done. Use yes or no."))
    return checked(
        Todo(
            owner=owner,
            title=_text(cells["title"]),
            notes=_text(cells.get("notes")),
            due=due,
            priority=priority or Todo.Priority.NORMAL,
            done_at=clock.now() if done == "yes" else None,
        )
    )


def _choice(cell: Any, choices: dict[str, str], complaint: str) -> str:
    if not _word(cell):
        return ""
    for choice, words in choices.items():
        if _word(cell) in words.split():
            return choice
    raise Invalid(complaint % {"value": shorten(cell)})


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _word(cell: Any) -> str:
    return re.sub(r"[\W_]", "", _text(cell).casefold())
