"""A query's result as the rows of an answer's table."""

import json
import re
from collections.abc import Collection
from typing import Any

ROWS_SHOWN = 100
NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DOUBLE|FLOAT|DECIMAL[^\[]*")
NAMES_A_THING = re.compile(
    r"(?:.*[_ ])?(?:id|year|quarter|month|week|hour|code|zip)|.*(?:年|年度|月|月份|編號|代碼)", re.IGNORECASE
)
COUNTS = re.compile(r"(?:sum|mean|distinct|count|avg|total)_|.*_per_|per_", re.IGNORECASE)


def is_measure(column: str, kind: str) -> bool:
    """A year or an id is a number that is not an amount."""
    return bool(NUMERIC.fullmatch(kind)) and bool(COUNTS.match(column) or not NAMES_A_THING.fullmatch(column))


def written(number: float | None) -> str:
    if number is None:
        return "—"
    if isinstance(number, int):
        return f"{number:,}"
    return f"{number:.4g}" if abs(number) < 0.01 else f"{number:,.4f}".rstrip("0").rstrip(".")


def table(result: dict[str, Any], cited: Collection[int]) -> dict[str, Any]:
    """The first rows, and any later one that the answer cites."""
    measures = [is_measure(*pair) for pair in zip(result["columns"], result["types"], strict=True)]

    def text(cell: Any, kind: str, is_amount: bool) -> str:
        if is_amount or cell is None:
            return written(cell)
        if kind.startswith("TIMESTAMP") and isinstance(cell, str):
            return cell.removesuffix("T00:00:00").replace("T", " ")
        return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)

    rows = [
        (number, list(zip(map(text, row, result["types"], measures), measures, strict=True)))
        for number, row in enumerate(result["rows"])
        if number < ROWS_SHOWN or number in cited
    ]
    is_one_figure = len(rows) == 1 and len(measures) <= 4 and all(measures)
    return {
        "columns": list(zip(result["columns"], measures, strict=True)),
        "rows": rows,
        "total": len(result["rows"]),
        "figures": list(zip(result["columns"], map(written, result["rows"][0]), strict=True)) if is_one_figure else [],
    }
