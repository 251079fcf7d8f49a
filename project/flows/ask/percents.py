"""Which of a result's columns are shown as percents."""

import re

from project.flows.ask.checker.selections import expression

KEEPS_ITS_UNIT = re.compile(
    r"(?i)(?:(?:round|avg|mean|median|min|max|sum|any_value)\s*\(\s*)*(?:\w+\.)?"
    r'(?:"((?:[^"]|"")+)"|(.+?))(?:\s*(?:,\s*\d+)?\))*'
)


def shares(query: str, columns: list[str], units: dict[str, str]) -> set[str]:
    """The result's columns that hold a table's percentages, or their average or the like. 12% is stored as 0.12."""
    found = set()
    for name in columns:
        sql = expression(query, name, 0).strip()
        made = KEEPS_ITS_UNIT.fullmatch(sql or name)
        origin = (made[1] or made[2]).replace('""', '"') if made else ""
        if units.get(name if name in units and not sql else origin) == "%":
            found.add(name)
    return found
