"""What there is to ask about, in enough detail to write a query."""

from typing import Any

from workflows.sources import catalog
from workflows.sources.imports.freshness import as_of
from workflows.sources.lookups import doubts
from workflows.sources.lookups.queries import visible_columns
from workflows.sources.models import Source, Table
from workflows.support.people import User


def describe(user: User | None, for_claude: bool) -> dict[str, Any]:
    tables = [describe_table(table, for_claude) for table in catalog.tables_for(user)]
    return {
        "tables": [table for table in tables if table["columns"]],
        "documents": [_named(source, pages=True) for source in catalog.ready(user, Source.Kind.DOCUMENT)],
        "calendars": [_named(source, pages=False) for source in catalog.ready(user, Source.Kind.CALENDAR)],
    }


def describe_table(table: Table, for_claude: bool) -> dict[str, Any]:
    source = table.version.source
    columns = visible_columns(table, for_claude)
    return {
        "name": table.name,
        "source": source.name,
        "version": table.version.number,
        "as_of": as_of(source),
        "stale": _is_stale(source),
        "sheet": table.sheet,
        "range": table.range,
        "header_row": table.header_row,
        "rows": table.rows,
        "columns": [column.model_dump(exclude={"letter"} if for_claude else None) for column in columns],
        "notes": doubts.notes_of(table, for_claude),
    }


def _left_out(table: Table) -> list[dict[str, Any]]:
    return [row.model_dump(exclude={"wording"}) for row in table.left_out]


def _named(source: Source, pages: bool) -> dict[str, Any]:
    assert source.current
    size = {"pages" if pages else "events": source.current.size}
    age = {"as_of": as_of(source), "stale": _is_stale(source)}
    return {"name": source.name, "version": source.current.number, **age, **size}


def _is_stale(source: Source) -> bool:
    """Its link could not be fetched when that was due, so tools read an older copy."""
    return source.is_stale and bool(source.fetch_error)


def describe_source(source: Source) -> dict[str, Any]:
    version = source.current
    tables = catalog.current_tables().filter(version=version) if version else []
    return {
        "id": source.public_id,
        "name": source.name,
        "kind": source.kind or None,
        "owner": str(source.owner) if source.owner else None,
        "version": version.number if version else None,
        "as_of": as_of(source) if version else None,
        "size": version.size if version else 0,
        "private_columns": source.private_columns,
        "notes": [doubts.worded(note) for note in version.notes] if version else [],
        "tables": [describe_table(table, for_claude=False) | {"left_out": _left_out(table)} for table in tables],
    }
