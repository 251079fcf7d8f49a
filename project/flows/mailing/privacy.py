"""Which columns of a result Claude may be shown, when the query may also read private ones, such as the address.

A name proves nothing, since a query can call anything anything. So the query is run again where the private columns
don't exist, with stand-ins for them. A column whose values come out all the same owes nothing to them.
"""

from collections import Counter
from typing import Any

from django.utils.translation import gettext as _

from project.flows.ask.probes import quoted
from project.flows.mailing.rows import MOST_ROWS
from workflows import Evidence, Invalid, State, describe_sources, query


def columns_for_claude(state: State, found: Evidence, sources: dict[str, Any]) -> list[str]:
    allowed = {
        (table["name"], column["name"])
        for table in describe_sources(state, for_claude=True).result["tables"]
        for column in table["columns"]
    }
    masked = []
    for table in (each for each in sources["tables"] if each["name"] in found.result["tables"]):
        if private := [column for column in table["columns"] if (table["name"], column["name"]) not in allowed]:
            name = quoted(table["name"])
            masked.append(f"{name} AS (SELECT *, {', '.join(map(_stand_in, private))} FROM {name})")
    if not masked:
        return list(found.result["columns"])
    sql = f"WITH {', '.join(masked)} SELECT * FROM (\n{found.query.rstrip().rstrip(';')}\n)"
    try:
        blind = _values(query(state, sql, found.params, for_claude=True, max_rows=MOST_ROWS, keep=False).result)
    except (Invalid, PermissionError):
        blind = {}
    shown = [name for name, values in _values(found.result).items() if values <= blind.get(name, Counter())]
    if not shown:
        raise Invalid(_("These rows depend on columns that are never sent to Claude. Write a template instead."))
    return shown


def _stand_in(column: dict[str, Any]) -> str:
    """Text is not left empty, so that a filter for rows that have an address still finds some."""
    value = "'@'" if column["type"] == "VARCHAR" else f"NULL::{column['type']}"
    return f"{value} AS {quoted(column['name'])}"


def _values(result: dict[str, Any]) -> dict[str, Counter[str]]:
    return {name: Counter(repr(row[place]) for row in result["rows"]) for place, name in enumerate(result["columns"])}
