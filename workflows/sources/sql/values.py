"""DuckDB's values as JSON. The query process imports this, so it imports nothing of the project's."""

import math
from datetime import date, time
from decimal import Decimal
from typing import Any


def plain(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, float):
        return _tidy(value) if math.isfinite(value) else None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    return str(value)


def _tidy(value: float) -> float:
    """Drop the noise that adding binary fractions leaves: 0.1 + 0.2 is 0.3, as in a spreadsheet."""
    rounded = round(value, 4)
    if abs(value - rounded) <= abs(value) * 2e-13:
        cents = round(value, 2)
        return cents if abs(value - cents) <= abs(value) * 2e-13 else rounded
    return float(f"{value:.15g}")
