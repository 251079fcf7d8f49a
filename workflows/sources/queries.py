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
from workflows.sources.sql import sandbox, statements
from workflows.sources.sql.quoting import identifier, literal
from workflows.sources.sql.sandbox import BadQuery, BadSyntax
from workflows.sources.sql.values import plain
from workflows.sources.tables.grid import workbench
from workflows.sources.tables.schema import Column
from workflows.sources.text import shorten

if TYPE_CHECKING:
    from project.accounts.models import User

TOOL = "sql"
TOOL_FOR_CLAUDE = "sql_for_claude"

Params = list[Any] | tuple[Any, ...] | dict[str, Any] | None


def run_query(
    user: "User | None",
    sql: str,
    params: Params = None,
    *,
    warn: Warn,
    for_claude: bool = False,
    max_rows: int = limits.RESULT_ROWS,
    seconds: float | None = None,
) -> Evidence:
    params = _bindable(sql, params)
    try:
        statement = statements.inspect(sql)
    except BadSyntax:  # Valid SQL is never rewritten, and the evidence shows what ran.
        sql = statements.with_quoted_tables(sql, catalog.tables_for(user).values_list("name", flat=True))
        statement = statements.inspect(sql)
    tables = _tables(user, statement.tables)
    if freshen([table.version.source for table in tables], warn):
        tables = _tables(user, statement.tables)
    request = {
        "sql": sql,
        "params": params,
        "tables": {table.name: str(_file(table, for_claude)) for table in tables},
        "zone": user.zone.key if user else "UTC",
        "max_rows": max(1, min(max_rows, limits.MOST_RESULT_ROWS)),
    }
    result = sandbox.ask(request, min(seconds or limits.QUERY_SECONDS, limits.QUERY_SECONDS))
    result["tables"] = {
        table.name: [
            each.name for each in visible_columns(table, for_claude) if each.name.casefold() in statement.columns
        ]
        for table in tables
    }
    sources = {table.version.source.name: str(table.version.number) for table in tables}
    return Evidence(
        tool=TOOL_FOR_CLAUDE if for_claude else TOOL,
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
        for_claude=earlier.tool == TOOL_FOR_CLAUDE,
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
    source = table.version.source
    if for_claude and source.is_withheld:
        return []
    return [column for column in table.columns if not (for_claude and source.is_private(column))]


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


def _file(table: Table, for_claude: bool) -> Path:
    """The table's Parquet file. Claude gets a copy without the private columns, so no query can reach them."""
    path = blobs.local(table.parquet)
    columns = visible_columns(table, for_claude)
    if len(columns) == len(table.columns_json):
        return path
    if not columns:
        raise access.SourceForbidden(_("No column of “%(name)s” may be sent to Claude.") % {"name": table.name})
    selected = ", ".join(identifier(column.name) for column in columns)
    reduced = path.with_suffix("." + sha256(selected.encode()).hexdigest()[:16])
    if not reduced.exists():
        with blobs.caching(reduced) as copy, workbench(copy.parent) as db:
            db.execute(
                f"COPY (SELECT {selected} FROM read_parquet({literal(path)})) TO {literal(copy)} (FORMAT parquet)"
            )
    return reduced
