"""SQL over the tables that one user may see."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.translation import gettext as _

from workflows.definitions.evidence import Evidence
from workflows.models import Attempt
from workflows.sources import access, blobs, catalog, limits
from workflows.sources.imports.freshness import Warn, freshen
from workflows.sources.lookups import doubts
from workflows.sources.models import Blob, Table
from workflows.sources.sql import row_order, sandbox, statements
from workflows.sources.sql.literals import identifier, literal
from workflows.sources.sql.sandbox import BadQuery, BadSyntax
from workflows.sources.sql.values import plain
from workflows.sources.tables.grid import workbench
from workflows.sources.tables.schema import Column
from workflows.sources.text import clean, shorten
from workflows.support import codec
from workflows.support.people import User

# What stored evidence is called, by the `for_claude` that reads it again in the same way.
TOOLS = {False: "sql", True: "sql_for_claude", None: "sql_with_blanks"}

Params = list[Any] | tuple[Any, ...] | dict[str, Any] | None
# By table, the value that each named column must have for a row to exist.
Within = Mapping[str, Mapping[str, str]]


class NoSuchTable(BadQuery, PermissionError):
    """A table that the user may not see is refused just as one that does not exist, so no name can be guessed."""

    def __init__(self, message: str, is_misspelt: bool = False) -> None:
        super().__init__(message)
        self.is_misspelt = is_misspelt


def run_query(
    user: User | None,
    sql: str,
    params: Params = None,
    *,
    warn: Warn,
    for_claude: bool | None = False,
    max_rows: int = limits.RESULT_ROWS,
    seconds: float | None = None,
    within: Within | None = None,
) -> Evidence:
    """Private columns are read if `for_claude` is False, don't exist if it is True, and are blank if it is None."""
    params = _bindable(sql, params)
    try:
        statement = statements.inspect(sql)
    except BadSyntax:  # Valid SQL is never rewritten, and the evidence shows what ran.
        sql = statements.with_quoted_tables(sql, catalog.tables_for(user).values_list("name", flat=True))
        statement = statements.inspect(sql)
    only = None if within is None else {catalog.folded(name): dict(values) for name, values in within.items()}
    tables = _tables(user, statement.tables, only)
    if freshen([table.version.source for table in tables], warn):
        tables = _tables(user, statement.tables, only)
    private = [each.name for table in tables for each in table.columns if not _may_reach_claude(table, each)]
    if for_claude is None and not private:
        for_claude = False

    def run(for_claude: bool | None) -> dict[str, Any]:
        with blobs.scratch() if only else nullcontext() as folder:
            files = [_file(table, for_claude, (only or {}).get(table.folded_name), folder) for table in tables]
            request = {
                "sql": sql,
                "params": params,
                "tables": {table.name: str(file) for table, file in zip(tables, files, strict=True)},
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
    if row_order.is_ordered(statement.tree):
        result["ordered"] = True
    if only is not None:
        result["within"] = {table.name: only[table.folded_name] for table in tables}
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
    used = None if statement.reads_unnamed else statement.columns
    if found := [text for table in tables for text in doubts.on_result(user, table, used, for_claude is not False)]:
        result["doubts"] = found
    for text in found:
        if warn:
            warn(text)
    sources = {table.version.source.name: str(table.version.number) for table in tables}
    return Evidence(
        tool=TOOLS[for_claude],
        query=sql,
        params=params,
        result=result,
        source=", ".join(sources),
        version=", ".join(sources.values()),
        place=", ".join(table.place for table in tables),
        url=query_url(sql, params) if not any(result.get("within", {}).values()) else reverse("sources"),
    )


def first_rows(table: Table, count: int, zone: str) -> dict[str, Any]:
    return read_stored(table.parquet, f"FROM stored LIMIT {count}", zone=zone)


def read_stored(parquet: Blob, sql: str, params: Params = None, zone: str = "UTC") -> dict[str, Any]:
    """The product's own query on one file, which it calls `stored`. The caller has checked who is asking."""
    tables = {"stored": str(blobs.local(parquet))}
    request = {"sql": sql, "params": params, "tables": tables, "zone": zone, "max_rows": limits.RESULT_ROWS}
    return sandbox.ask(request, limits.QUERY_SECONDS)


def query_url(sql: str, params: Params = None) -> str:
    bound = {"params": json.dumps(params, ensure_ascii=False)} if params else {}
    return f"{reverse('sources_query')}?{urlencode({'sql': sql, **bound})}"


def visible_columns(table: Table, for_claude: bool) -> list[Column]:
    return [column for column in table.columns if not for_claude or _may_reach_claude(table, column)]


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


def _tables(user: User | None, names: set[str], only: Within | None) -> list[Table]:
    wanted = {catalog.folded(name) for name in names}
    existing = catalog.tables_for(user).filter(**{} if only is None else {"folded_name__in": list(only)})
    tables = list(existing.filter(folded_name__in=wanted))
    if missing := wanted - {table.folded_name for table in tables}:
        usable = list(existing.values_list("name", flat=True))
        known = ", ".join(map(identifier, usable[:50]))
        problem = (
            _("There is no table called “%(name)s” that you may use. The tables are: %(names)s.")
            if known
            else _("There is no table called “%(name)s” that you may use. Add one in Sources first.")
        )
        is_misspelt = bool(get_close_matches(min(missing), map(catalog.folded, usable)))
        raise NoSuchTable(problem % {"name": shorten(min(missing)), "names": known}, is_misspelt)
    return tables


def _file(table: Table, for_claude: bool | None, values: dict[str, str] | None, folder: Path | None) -> Path:
    """The table's Parquet file, or a copy without private values and others' rows, which no error can then quote."""
    path = blobs.local(table.parquet)
    columns = visible_columns(table, for_claude is not False)
    if len(columns) == len(table.columns_json) and not values:
        return path
    if not columns:
        raise access.SourceForbidden(_("No column of “%(name)s” may be sent to Claude.") % {"name": table.name})
    selected = ", ".join(
        ("" if column in columns else f"NULL::{column.type} AS ") + identifier(column.name)
        for column in (columns if for_claude else table.columns)
    )
    rows = f"SELECT {selected} FROM read_parquet({literal(path)}) AS whole"
    reduced = path.with_suffix("." + sha256(selected.encode()).hexdigest()[:16])
    if values and folder:
        rows, reduced = f"{rows} WHERE {_having(table, values)}", folder / path.name
    if not reduced.exists():
        with blobs.caching(reduced) as copy, workbench(copy.parent) as db:
            db.execute(f"COPY ({rows}) TO {literal(copy)} (FORMAT parquet)")
    return reduced


def _having(table: Table, values: dict[str, str]) -> str:
    tests = []
    for name, value in values.items():
        if name.casefold() not in (column.name.casefold() for column in table.columns):
            raise BadQuery(_("“%(table)s” has no column “%(column)s”.") % {"table": table.name, "column": name})
        # An empty value belongs to nobody, and must not find everyone whose cell is blank.
        wanted = literal(text) if (text := clean(str(value or "")).strip()) else "NULL"
        tests.append(f"lower(trim(whole.{identifier(name)}::VARCHAR)) = lower({wanted})")
    return " AND ".join(tests)


def outline(found: Evidence) -> dict[str, Any]:
    """For a result that is not kept: no value of it, but enough for `run_may_hold_private` to judge it later."""
    read = {key: found.result[key] for key in ("tables", "columns", "withheld") if key in found.result}
    return {"kind": "unkept", "tool": found.tool, "result": read}


def run_may_hold_private(run_id: int) -> bool:
    """As `may_hold_private`, of the queries whose results the run did not keep."""
    stored = Attempt.objects.filter(run=run_id, reasons_json__contains='"kind":"unkept"').order_by()
    return any(
        may_hold_private(Evidence(tool=reason["tool"], result=reason["result"]))
        for text in stored.values_list("reasons_json", flat=True).distinct()
        for reason in codec.plain(text)
        if reason["kind"] == "unkept"
    )


def may_hold_private(found: Evidence) -> bool:
    """Whether a stored result may hold a column that is now marked never to be sent to Claude."""
    if found.tool not in TOOLS.values():
        return False
    read, has_no_blanks = found.result.get("tables", {}), found.tool == TOOLS[False]
    tables = list(catalog.current_tables().filter(name__in=read))
    private = {each.name for table in tables for each in table.columns if not _may_reach_claude(table, each)}
    if has_no_blanks:  # It may have read any column under any name, and a table that has gone can't be asked.
        return bool(private or read.keys() - {table.name for table in tables})
    shown = {*found.result["columns"], *(name for names in read.values() for name in names)}
    return bool(private & (shown - set(found.result.get("withheld", []))))
