"""Whether a SELECT asks for an order, and the same SELECT with the ties in that order broken."""

import json
from typing import Any

from workflows.sources import limits
from workflows.sources.sql import sandbox
from workflows.sources.sql.statements import parse

Node = dict[str, Any]


def is_ordered(tree: Node) -> bool:
    return _ordering(tree, {}) is not None


def with_ties_broken(sql: str, width: int, direction: str) -> tuple[str, int]:
    """The SQL without its LIMIT, which may cut through a tie, and the OFFSET that it had.

    `width` is how many columns it gives, and `direction` is ASC or DESC.
    """
    tree = parse(sql)
    ordering = _ordering(tree, {})
    assert ordering
    if ordering is not tree:
        selected = ordering.get("select_list", [])
        width = 0 if any(each["type"] == "STAR" for each in selected) else len(selected)
    nulls = "LAST" if direction == "ASC" else "FIRST"
    keys = ", ".join(f"{key} {direction} NULLS {nulls}" for key in range(1, width + 1) or ["COLUMNS(*)"])
    _modifier(ordering, "ORDER")["orders"] += _modifier(parse(f"SELECT 1 ORDER BY {keys}"), "ORDER")["orders"]
    limit, offset = _modifier(tree, "LIMIT"), 0
    if limit and all(
        not limit[key] or limit[key].get("literal", {}).get("kind") == "INTEGER" for key in ("limit", "offset")
    ):
        tree["modifiers"].remove(limit)
        offset = int(limit["offset"]["literal"]["text"]) if limit["offset"] else 0
    written = json.dumps({"error": False, "statements": [{"node": tree}]})
    request = {"sql": "SELECT json_deserialize_sql(?)", "params": [written], "tables": {}, "zone": "UTC", "max_rows": 1}
    return sandbox.ask(request, limits.QUERY_SECONDS)["rows"][0][0], offset


def _ordering(node: Node, queries: dict[str, Node]) -> Node | None:
    """The query whose ORDER BY the rows come in: this one, or the one that it only picks rows from."""
    if _modifier(node, "ORDER"):
        return node
    if node["type"] != "SELECT_NODE" or node["group_expressions"] or node["aggregate_handling"] == "FORCE_AGGREGATES":
        return None
    queries = queries | {entry["key"].casefold(): entry["value"] for entry in node["cte_map"]["map"]}
    origin = node["from_table"]
    if origin["type"] == "SUBQUERY":
        return _ordering(origin["subquery"]["node"], queries)
    if origin["type"] == "BASE_TABLE" and (named := queries.pop(origin["table_name"].casefold(), None)):
        return _ordering(named.get("query_node") or named["query"]["node"], queries)
    return None


def _modifier(node: Node, kind: str) -> Node:
    return next((each for each in node["modifiers"] if each["type"] == f"{kind}_MODIFIER"), {})
