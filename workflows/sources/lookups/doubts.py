"""Which of an import's notes a reader is shown, and which bear on a query's result."""

from typing import Any

from workflows.sources import catalog
from workflows.sources.models import Table
from workflows.sources.notes import Note
from workflows.sources.tables.answers import answers_to
from workflows.support.people import User


def on_result(user: User | None, table: Table, named: set[str] | None, for_claude: bool) -> list[str]:
    """The table's open doubts that bear on a query. `named` has its columns, casefolded; None stands for all."""
    originals = {each.misfits_of for each in table.columns if named and each.name.casefold() in named}
    notes = [
        note
        for note in _readable(table, for_claude)
        if note.level != "info"
        and (not note.column or named is None or note.column.casefold() in named or note.column in originals)
        and not (note.code == "unsigned" and named and str(note.values["sides"]).casefold() in named)
    ]
    return [f"{table.name}: {note}" for note in notes + _namesakes(user, table)]


def _namesakes(user: User | None, table: Table) -> list[Note]:
    owner = table.version.source.owner
    if owner == user or catalog.usable_tables(user).filter(folded_name=table.folded_name).count() < 2:
        return []
    return [Note(code="namesakes", values={"owner": str(owner or "–")})]


def notes_of(table: Table, for_claude: bool) -> list[dict[str, Any]]:
    """Each with its `answers`, which are corrections to send back. Claude answers nothing."""
    columns = table.columns
    return [
        worded(note) | {"answers": [] if for_claude else [vars(each) for each in answers_to(note, columns)]}
        for note in _readable(table, for_claude)
    ]


def worded(note: Note) -> dict[str, Any]:
    return {"code": note.code, "level": note.level, "column": note.column, "text": str(note)}


def _readable(table: Table, for_claude: bool) -> list[Note]:
    source = table.version.source
    if not (for_claude and source.private_columns):
        return table.notes
    if source.is_withheld:
        return []
    # A note on one column quotes that column alone. Any other may quote any cell, so it keeps only its counts.
    private = {column.name for column in table.columns if source.is_private(column)}
    return [note if note.column else _unquoted(note) for note in table.notes if note.column not in private]


def _unquoted(note: Note) -> Note:
    values = {name: "…" if isinstance(value, str) else value for name, value in note.values.items()}
    return note.model_copy(update={"values": values})
