"""What a table's import doubted, where that bears on a query."""

import re
from typing import Any

from workflows import Evidence

ADDS_UP = re.compile(r"\b(?:f?sum|f?avg|mean|median|count\w*|max)\s*\(", re.IGNORECASE)
# Labels that are almost alike have a closer check of their own.
OF_A_COLUMN = {"day_or_month", "decimal_or_thousands", "mixed_values", "misfits", "mixed_units", "order_assumed"}
OF_ROWS = {"totals", "beyond_header", "error_cells", "unsaved_formulas"}


def about_the_tables(evidence: Evidence, described: list[dict[str, Any]]) -> list[str]:
    named = evidence.result["tables"]
    return [
        f"{table['name']}: {note['text']}"
        for table in described
        if table["name"] in named
        for note in table["notes"]
        if (note["code"] in OF_A_COLUMN and note["column"] in named[table["name"]])
        or (note["code"] in OF_ROWS and ADDS_UP.search(evidence.query))
    ]
