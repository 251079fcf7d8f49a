"""How long the other side has asked us to wait, and how long we then do."""

import math
from collections.abc import Mapping


def seconds(text: str | float | None) -> float | None:
    """None unless it is a number of seconds. A header may hold a date instead, and then the backoff has to do."""
    try:
        number = float("" if text is None else text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def in_headers(headers: Mapping[str, str]) -> float | None:
    milliseconds = seconds(headers.get("retry-after-ms"))
    return seconds(headers.get("retry-after")) if milliseconds is None else milliseconds / 1000


def honoured(asked: float | None, *, backoff: float, longest: float) -> float:
    """It can lengthen our own backoff, up to a limit, and never shortens it."""
    return max(backoff, min(asked or 0, longest))
