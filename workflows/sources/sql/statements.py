"""What a SELECT reads, from DuckDB's own parse of it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.sql import sandbox
from workflows.sources.sql.literals import identifier
from workflows.sources.sql.sandbox import BadQuery

# The rest read files, run SQL given as text, or describe the machine.
TABLE_FUNCTIONS = {"range", "generate_series", "unnest"}
FORBIDDEN_FUNCTIONS = {"current_setting", "getenv", "json_serialize_plan"}

# A WITH clause's names, each with its query and the names that were in reach where it was written.
Scope = dict[str, tuple[Any, "Scope"]]


@dataclass
class Statement:
    tree: dict[str, Any]
    tables: set[str] = field(default_factory=set)
    columns: set[str] = field(default_factory=set)
    # It can read a column without naming it: with `*`, by position, or as part of a whole row.
    reads_unnamed: bool = False
    row_names: set[str] = field(default_factory=set)


def parse(sql: str) -> dict[str, Any]:
    return sandbox.ask({"sql": sql}, limits.QUERY_SECONDS)["tree"]


def inspect(sql: str) -> Statement:
    if len(sql) > limits.QUERY_CHARACTERS:
        raise BadQuery(_("A query may have %(count)s characters.") % {"count": f"{limits.QUERY_CHARACTERS:,}"})
    try:
        tree = parse(sql)
        statement = Statement(tree)
        _walk(tree, {}, statement, set())
    except RecursionError as error:
        raise BadQuery(_("The query is nested too deeply. Simplify it.")) from error
    statement.reads_unnamed |= bool(statement.row_names & statement.columns)
    return statement


def with_quoted_tables(sql: str, names: Iterable[str]) -> str:
    """Put quotation marks where the SQL names one of these tables, such as `order` or `sales-2024`, without them."""
    name = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    untouched = r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/"""
    pattern = rf"{untouched}|(\b(?:FROM|JOIN)\s+)({name})(?![\w(])|(?<![\w.])({name})(?=\.\D)"

    def quote(match: re.Match[str]) -> str:
        table = match[2] or match[3]
        return (match[1] or "") + identifier(table) if table else match[0]

    return re.sub(pattern, quote, sql, flags=re.IGNORECASE | re.DOTALL)


def _walk(node: Any, scope: Scope, found: Statement, visited: set[int]) -> None:
    """Follow only the WITH queries that are used: one that merely names a table has not read it."""
    if isinstance(node, list):
        for item in node:
            _walk(item, scope, found, visited)
    if not isinstance(node, dict):
        return
    for entry in node.get("cte_map", {}).get("map", []):
        scope = {**scope, entry["key"].casefold(): (entry["value"], scope)}
    kind = node.get("type")
    found.columns.update(name.casefold() for name in node.get("using_columns", []))
    if kind in ("STAR", "POSITIONAL_REFERENCE") or node.get("column_name_alias") or node.get("ref_type") == "NATURAL":
        found.reads_unnamed = True
    if kind == "BASE_TABLE":
        found.row_names.add((node["alias"] or node["table_name"]).casefold())
    if kind == "RECURSIVE_CTE_NODE":
        _walk(node["left"], scope, found, visited)
        scope = {**scope, node["cte_name"].casefold(): (None, scope)}
    elif kind == "BASE_TABLE":
        name = node["table_name"].casefold()
        if name not in scope or node.get("schema_name"):
            found.tables.add(name)
        elif id(scope[name][0]) not in visited:
            visited.add(id(scope[name][0]))
            _walk(*scope[name], found, visited)
    elif kind == "COLUMN_REF":
        found.columns.add(node["column_names"][-1].casefold())
    elif kind == "TABLE_FUNCTION" and node["function"].get("function_name", "").lower() not in TABLE_FUNCTIONS:
        raise _forbidden(node["function"].get("function_name", ""))
    elif kind == "FUNCTION" and node["function_name"].lower() in FORBIDDEN_FUNCTIONS:
        raise _forbidden(node["function_name"])
    elif kind == "SHOW_REF" and not node.get("query"):
        raise _forbidden("SHOW")
    elif kind in ("INSERT_QUERY_NODE", "UPDATE_QUERY_NODE", "DELETE_QUERY_NODE", "COPY_QUERY_NODE"):
        raise _forbidden(kind.partition("_")[0])
    for key, value in node.items():
        if key != "cte_map" and not (kind == "RECURSIVE_CTE_NODE" and key == "left"):
            _walk(value, scope, found, visited)


def _forbidden(name: str) -> BadQuery:
    return BadQuery(_("%(name)s is not available. A query can only read the tables in Sources.") % {"name": name})
