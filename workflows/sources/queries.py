"""SQL over the tables that one user may see."""

import json
import math
from datetime import date
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.translation import gettext as _

from workflows.evidence import Evidence
from workflows.sources import access, blobs, catalog, limits
from workflows.sources.freshness import Warn, freshen
from workflows.sources.models import Table
from workflows.sources.notes import Note
from workflows.sources.sql import sandbox, statements
from workflows.sources.sql.quoting import identifier, literal
from workflows.sources.sql.sandbox import BadQuery, BadSyntax
from workflows.sources.sql.values import plain
from workflows.sources.tables.grid import workbench
from workflows.sources.tables.schema import Column
from workflows.sources.text import shorten

if TYPE_CHECKING:
    from project.accounts.models import User

# What stored evidence is called, by the `for_claude` that reads it again in the same way.
TOOLS = {False: "sql", True: "sql_for_claude", None: "sql_with_blanks"}

Params = list[Any] | tuple[Any, ...] | dict[str, Any] | None


def run_query(
    user: "User | None",
    sql: str,
    params: Params = None,
    *,
    warn: Warn,
    for_claude: bool | None = False,
    max_rows: int = limits.RESULT_ROWS,
    seconds: float | None = None,
) -> Evidence:
    """Private columns are read if `for_claude` is False, don't exist if it is True, and are blank if it is None."""
    params = _bindable(sql, params)
    try:
        statement = statements.inspect(sql)
    except BadSyntax:  # Valid SQL is never rewritten, and the evidence shows what ran.
        sql = statements.with_quoted_tables(sql, catalog.tables_for(user).values_list("name", flat=True))
        statement = statements.inspect(sql)
    tables = _tables(user, statement.tables)
    if freshen([table.version.source for table in tables], warn):
        tables = _tables(user, statement.tables)
    private = [each.name for table in tables for each in table.columns if not _may_reach_claude(table, each)]
    if for_claude is None and not private:
        for_claude = False

    def run(for_claude: bool | None) -> dict[str, Any]:
        request = {
            "sql": sql,
            "params": params,
            "tables": {table.name: str(_file(table, for_claude)) for table in tables},
            "zone": user.zone.key if user else "UTC",
            "max_rows": max(1, min(max_rows, limits.MOST_RESULT_ROWS)),
        }
        return sandbox.ask(request, min(seconds or limits.QUERY_SECONDS, limits.QUERY_SECONDS))

    if for_claude is None and (named := [name for name in private if name.casefold() in statement.columns]):
        # A sum of blanks would be a wrong figure. The name may be another table's or an alias, which only DuckDB knows.
        try:
            run(for_claude=True)
        except BadQuery as error:
            problem = _(
                "“%(name)s” is marked never to be sent to Claude. Leave it out of the query or, if the result will "
                "not reach Claude, pass for_claude=False."
            )
            raise BadQuery(problem % {"name": named[0]}) from error
    result = run(for_claude)
    if for_claude is None and statement.reads_unnamed:
        result["withheld"] = private
    result["tables"] = {
        table.name: [
            each.name
            for each in visible_columns(table, for_claude is not False)
            if each.name.casefold() in statement.columns
        ]
        for table in tables
    }
    sources = {table.version.source.name: str(table.version.number) for table in tables}
    return Evidence(
        tool=TOOLS[for_claude],
        query=sql,
        params=params,
        result=result,
        source=", ".join(sources),
        version=", ".join(sources.values()),
        place=", ".join(table.place for table in tables),
        url=query_url(sql, params),
    )


def first_rows(table: Table, count: int) -> dict[str, Any]:
    tables = {"preview": str(blobs.local(table.parquet))}
    request = {"sql": f"FROM preview LIMIT {count}", "params": None, "tables": tables, "zone": "UTC", "max_rows": count}
    return sandbox.ask(request, limits.QUERY_SECONDS)


def query_url(sql: str, params: Params = None) -> str:
    bound = {"params": json.dumps(params, ensure_ascii=False)} if params else {}
    return f"{reverse('sources_query')}?{urlencode({'sql': sql, **bound})}"


def replay(user: "User", earlier: Evidence) -> Evidence:
    before = earlier.result if isinstance(earlier.result, dict) else {}
    rows = len(before.get("rows", []))
    fresh = run_query(
        user,
        earlier.query,
        earlier.params,
        warn=None,
        for_claude=next(way for way, tool in TOOLS.items() if tool == earlier.tool),
        max_rows=rows if before.get("truncated") else max(rows + 1, limits.RESULT_ROWS),
    )
    # Someone who sorts the sheet changes the order of unordered rows, and the last digit of a sum, but no fact.
    if all(before.get(key) == fresh.result[key] for key in ("columns", "truncated")) and _same_rows(
        before["rows"], fresh.result["rows"], statements.inspect(earlier.query).ordered
    ):
        fresh.result = before
    return fresh


def _same_rows(before: list[list[Any]], after: list[list[Any]], ordered: bool) -> bool:
    def order(row: list[Any]) -> list[str]:
        return [f"{cell:.9g}" if isinstance(cell, float) else str(cell) for cell in row]

    def same(old: Any, new: Any) -> bool:
        floats = isinstance(old, float) and isinstance(new, float)
        return math.isclose(old, new, rel_tol=1e-13, abs_tol=1e-12) if floats else bool(old == new)

    if not ordered:
        before, after = sorted(before, key=order), sorted(after, key=order)
    return len(before) == len(after) and all(all(map(same, old, new)) for old, new in zip(before, after, strict=True))


def visible_columns(table: Table, for_claude: bool) -> list[Column]:
    return [column for column in table.columns if not for_claude or _may_reach_claude(table, column)]


def visible_notes(table: Table, for_claude: bool) -> list[Note]:
    """A note on a column quotes that column. Any other may quote any cell, so Claude gets its numbers but no text."""
    if not (for_claude and table.version.source.private_columns):
        return table.notes
    shown = {column.name for column in visible_columns(table, for_claude)}
    notes = [note for note in table.notes if not note.column or note.column in shown]
    for note in (note for note in notes if not note.column):
        note.values |= {name: "…" for name, value in note.values.items() if isinstance(value, str)}
    return notes


def _may_reach_claude(table: Table, column: Column) -> bool:
    source = table.version.source
    return not (source.private_columns and (source.is_private(column) or source.is_withheld))


def _bindable(sql: str, params: Params) -> Params:
    if not isinstance(params, list | tuple | dict | None):
        raise BadQuery(_("Parameters are a list, for ?, or a mapping, for $name."))
    values = list(params.values() if isinstance(params, dict) else params or [])
    flat = [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
    if not all(each is None or isinstance(each, str | int | float | Decimal | date) for each in flat):
        raise BadQuery(_("A parameter must be text, a number, a date, true, false or null, or a list of those."))
    if any("\x00" in each or each.encode(errors="replace").decode() != each for each in [sql, *map(str, flat)]):
        raise BadQuery(_("The query holds a character that is not text. Type it again."))
    return plain(params) or None


def _tables(user: "User | None", names: set[str]) -> list[Table]:
    wanted = {catalog.folded(name) for name in names}
    tables = list(catalog.tables_for(user).filter(folded_name__in=wanted))
    if missing := wanted - {table.folded_name for table in tables}:
        if hidden := catalog.current_tables().filter(folded_name__in=missing).first():
            raise access.forbidden(hidden.name)
        known = ", ".join(map(identifier, catalog.tables_for(user).values_list("name", flat=True)[:50]))
        problem = (
            _("There is no table called “%(name)s”. The tables are: %(names)s.")
            if known
            else _("There is no table called “%(name)s”. Add one in Sources first.")
        )
        raise BadQuery(problem % {"name": shorten(min(missing)), "names": known})
    return tables


def _file(table: Table, for_claude: bool | None) -> Path:
    """The table's Parquet file, or a copy that lacks the private values, so that no query or error can quote one."""
    path = blobs.local(table.parquet)
    columns = visible_columns(table, for_claude is not False)
    if len(columns) == len(table.columns_json):
        return path
    if not columns:
        raise access.SourceForbidden(_("No column of “%(name)s” may be sent to Claude.") % {"name": table.name})
    selected = ", ".join(
        ("" if column in columns else f"NULL::{column.type} AS ") + identifier(column.name)
        for column in (columns if for_claude else table.columns)
    )
    reduced = path.with_suffix("." + sha256(selected.encode()).hexdigest()[:16])
    if not reduced.exists():
        with blobs.caching(reduced) as copy, workbench(copy.parent) as db:
            db.execute(
                f"COPY (SELECT {selected} FROM read_parquet({literal(path)})) TO {literal(copy)} (FORMAT parquet)"
            )
    return reduced
