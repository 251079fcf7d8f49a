"""A result's cells as they are written in a letter: with their units, and dates in the writer's language."""

import json
import re
import unicodedata
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Any, TypedDict

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from project.flows.ask import percents
from project.flows.ask.tables import NUMERIC, is_measure
from project.flows.phrases import in_full, number
from workflows import Evidence

SCALES = {"%": 100, "‰": 1000}
# Any other whole number with no unit may be an invoice's or a telephone's, which separators would spoil.
AN_AMOUNT = re.compile(r"(?i)amount|total|balance|price|cost|owed|revenue|^(sum|count)|[額價費款]$")


class Style(TypedDict):
    kind: str
    unit: str
    is_amount: bool
    has_cents: bool


def styles_of(evidence: Evidence, sources: dict[str, Any]) -> dict[str, Style]:
    """By column. `sources` is what `describe_sources` found."""
    result, units = evidence.result, _units(evidence, sources)
    styles = {}
    for place, (name, kind) in enumerate(zip(result["columns"], result["types"], strict=True)):
        unit = units.get(name, "") if NUMERIC.fullmatch(kind) else ""
        has_fractions = any(isinstance(row[place], float) and row[place] % 1 for row in result["rows"])
        is_named_so = is_measure(name, kind) and bool(AN_AMOUNT.search(name))
        has_cents = has_fractions and (_is_money(unit) or (is_named_so and not unit))
        styles[name] = Style(
            kind=kind, unit=unit, is_amount=bool(unit) or has_fractions or is_named_so, has_cents=has_cents
        )
    return styles


def _units(evidence: Evidence, sources: dict[str, Any]) -> dict[str, str]:
    read = [table for table in sources["tables"] if table["name"] in evidence.result["tables"]]
    own = {column["name"]: column["unit"] for table in read for column in table["columns"] if column["unit"]}
    # A unit passes through an alias or a sum just as a percentage does.
    return {
        name: unit
        for unit in sorted(set(own.values()))
        for name in percents.shares(
            evidence.query, evidence.result["columns"], {name: "%" for name in own if own[name] == unit}
        )
    }


def written(cell: Any, style: Style, before: str = "", after: str = "") -> str:
    """The unit is left out if the text `before` or `after` it has that already."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return _("Yes") if cell else _("No")
    if isinstance(cell, str):
        return _moment(cell) if style["kind"].startswith(("DATE", "TIMESTAMP")) else cell
    if not isinstance(cell, int | float | Decimal):
        return json.dumps(cell, ensure_ascii=False)
    if not style["is_amount"]:
        return in_full(cell).removesuffix(".0")
    unit = style["unit"]
    size = abs(Decimal(str(cell))) * SCALES.get(unit, 1)
    sign, digits = "-" * (cell < 0), number(size)
    if style["has_cents"] and len(digits.partition(".")[2]) < 2:
        digits = f"{size:,.2f}"
    if not unit or before.rstrip().endswith(unit) or after.lstrip().startswith(unit):
        return sign + digits
    gap = " " * (unit.isascii() and unit[-1].isalpha())
    return f"{sign}{unit}{gap}{digits}" if _leads(unit) else f"{sign}{digits}{gap}{unit}"


def _leads(unit: str) -> bool:
    return bool(unit) and (unicodedata.category(unit[-1]) == "Sc" or bool(re.fullmatch(r"[A-Z]{3}|.+幣", unit)))


def _is_money(unit: str) -> bool:
    return _leads(unit) or unit.endswith("元")


def _moment(text: str) -> str:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return date_format(moment) + (f" {moment:%H:%M}" if moment.time() != time() else "")
    return text
