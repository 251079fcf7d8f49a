"""A query's result as the rows of an answer's table."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from project.flows.ask.records import ROWS_SHOWN
from project.flows.phrases import as_percent, in_full

NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DOUBLE|FLOAT|DECIMAL[^\[]*")
NAMES_A_THING = re.compile(
    r"(?:.*[_ ])?(?:id|year|quarter|month|week|hour|code|zip)|.*(?:年|年度|月|月份|編號|代碼)", re.IGNORECASE
)
COUNTS = re.compile(r"(?:sum|mean|distinct|count|avg|total)_|.*_per_|per_", re.IGNORECASE)


def is_measure(column: str, kind: str) -> bool:
    """A year or an id is a number that is not an amount."""
    return bool(NUMERIC.fullmatch(kind)) and bool(COUNTS.match(column) or not NAMES_A_THING.fullmatch(column))


def written(number: float | None, is_share: bool = False) -> str:
    if number is None:
        return "—"
    if is_share:
        return as_percent(number)
    if isinstance(number, int):
        return f"{number:,}"
    return in_full(Decimal(f"{number:.4g}")) if abs(number) < 0.01 else f"{number:,.4f}".rstrip("0").rstrip(".")


def table(result: dict[str, Any], shares: set[str]) -> dict[str, Any]:
    """`shares` are the columns to show as percentages."""
    measures = [is_measure(*pair) for pair in zip(result["columns"], result["types"], strict=True)]
    shown = zip(result["columns"], measures, zip(*result["rows"][:ROWS_SHOWN], strict=True), strict=True)
    columns = [_amounts(cells, name in shares) if is_amount else map(_text, cells) for name, is_amount, cells in shown]
    rows = list(zip(*columns, strict=True))
    is_one_figure = len(rows) == 1 and len(measures) <= 4 and all(measures)
    return {
        "columns": list(zip(result["columns"], measures, strict=True)),
        "rows": [list(zip(row, measures, strict=True)) for row in rows],
        "total": len(result["rows"]),
        "figures": list(zip(result["columns"], rows[0], strict=True)) if is_one_figure else [],
    }


def _amounts(cells: Sequence[float | None], is_share: bool) -> list[str]:
    """With as many decimals each, so that they line up."""
    texts = [written(cell, is_share) for cell in cells]
    places = max(len(text.partition(".")[2]) for text in texts)
    if is_share or not 0 < places <= 4:
        return texts
    return ["—" if cell is None else f"{cell:,.{places}f}" for cell in cells]


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return re.sub(r"^(\d{4}-\d\d-\d\d)T(?:00:00:00$)?", r"\1 ", cell).rstrip()
    if isinstance(cell, float):
        return in_full(cell)
    return "—" if cell is None else json.dumps(cell, ensure_ascii=False)
