"""The buttons on a table's preview: the answers to its doubts, and putting back a row that was left out."""

import re
from typing import Any

from django.core.paginator import Page, Paginator
from django.utils.translation import gettext_lazy as _

from workflows.sources.lookups.left_out import LeftOut
from workflows.sources.models import Table
from workflows.sources.notes import Note
from workflows.sources.tables.answers import Answer, answers_to
from workflows.sources.tables.schema import ListedRow
from workflows.support.refusals import Invalid

ROWS_ON_A_PAGE = 100
REASONS = {
    "above": _("Above the table"),
    "header": _("Header"),
    "note": _("Remark"),
    "total": _("Total"),
    "range": _("Outside the range"),
    "chosen": _("Left out by hand"),
}


def with_answers(table: Table) -> list[tuple[Note, list[tuple[str, str]]]]:
    """Each note, with its buttons' values and labels."""
    columns = table.columns
    return [
        (note, [(value, each.label) for value, each in _named(note, answers_to(note, columns))]) for note in table.notes
    ]


def left_out(table: Table, number: str | None) -> dict[str, Any]:
    """One page of the rows, each with its reason and its button's value."""
    rows: Any = LeftOut(table)
    page: Page[ListedRow] = Paginator(rows, ROWS_ON_A_PAGE).get_page(number)
    return {"page": page, "left_out": [(row, REASONS.get(row.reason), f"row-{row.file}:{row.line}") for row in page]}


def correction_for(table: Table, value: str) -> dict[str, Any]:
    """What the button with this value changes."""
    columns = table.columns
    offered = {name: each.correction for note in table.notes for name, each in _named(note, answers_to(note, columns))}
    if (place := re.fullmatch(r"row-(\d{1,9}):(\d{1,9})", value)) and (
        row := LeftOut(table).find(*map(int, place.groups()))
    ):
        offered[value] = {"drop_rows" if row.kept else "keep_rows": [row.line], "file": row.file}
    if value not in offered:
        raise Invalid(_("This source has changed since you opened the page. Open it again."))
    return offered[value]


def _named(note: Note, answers: list[Answer]) -> list[tuple[str, Answer]]:
    def name(index: int, answer: Answer) -> str:
        types = answer.correction.get("types")
        return f"{types[note.column]}:{note.column}" if types else f"{note.key}-{note.file}:{index}"

    return [(name(index, answer), answer) for index, answer in enumerate(answers)]
