"""The buttons on a table's preview: the answers to its doubts, and putting back a row that was left out."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from workflows.sources.models import Table
from workflows.sources.notes import Note
from workflows.sources.tables.answers import Answer, answers_to
from workflows.sources.tables.schema import ListedRow
from workflows.support.refusals import Invalid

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


def left_out(table: Table) -> list[tuple[ListedRow, object, str]]:
    return [(row, REASONS.get(row.reason), _value_of(row)) for row in table.left_out]


def correction_for(table: Table, value: str) -> dict[str, Any]:
    """What the button with this value changes."""
    columns = table.columns
    offered = {name: each.correction for note in table.notes for name, each in _named(note, answers_to(note, columns))}
    for row in table.left_out:
        offered[_value_of(row)] = {"drop_rows" if row.kept else "keep_rows": [row.line], "file": row.file}
    if value not in offered:
        raise Invalid(_("This source has changed since you opened the page. Open it again."))
    return offered[value]


def _named(note: Note, answers: list[Answer]) -> list[tuple[str, Answer]]:
    def name(index: int, answer: Answer) -> str:
        types = answer.correction.get("types")
        return f"{types[note.column]}:{note.column}" if types else f"{note.key}-{note.file}:{index}"

    return [(name(index, answer), answer) for index, answer in enumerate(answers)]


def _value_of(row: ListedRow) -> str:
    return f"row-{row.file}:{row.line}"
