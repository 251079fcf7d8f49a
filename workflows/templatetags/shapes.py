"""How a result can be drawn. It may come from anyone's step or agent, so a key's name proves nothing."""

from typing import Any

from django import template

register = template.Library()

OF_A_QUERY = {"columns", "rows", "types", "truncated", "tables", "ordered", "doubts", "withheld", "within", "one_row"}


@register.filter
def is_table(result: Any) -> bool:
    if not isinstance(result, dict) or not _all_are(result.get("rows"), list, tuple):
        return False
    # Any key but a query's own would go unseen.
    shows_all = result.keys() <= OF_A_QUERY
    return shows_all and bool(result.get("columns")) and _all_are(result["columns"], str)


@register.filter
def is_passages(result: Any) -> bool:
    if not isinstance(result, dict) or result.keys() != {"hits"} or not _all_are(result["hits"], dict):
        return False
    return bool(result["hits"]) and all(isinstance(hit.get("text"), str) for hit in result["hits"])


def _all_are(items: Any, *types: type) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, types) for item in items)
