"""Turns figures into the percentages that the SVG charts are drawn with."""

import math
from typing import Any

from project.web.insight.figures import Bar, Day


def scaled(bars: list[Bar]) -> list[tuple[Bar, str]]:
    longest = max((bar.value for bar in bars), default=0)
    return [(bar, _percent(float(bar.value / longest) if longest else 0)) for bar in bars]


def columns(days: list[Day]) -> dict[str, Any]:
    top, slot = _round_up(max(day.runs for day in days)), 1 / len(days)
    return {
        "ticks": [(top, "0%"), (top // 2, "50%"), (0, "100%")],
        "width": _percent(slot * 0.7),
        "labels": [days[0].date, days[len(days) // 2].date, days[-1].date],
        "columns": [
            {
                "day": day,
                "x": _percent(slot * (index + 0.15)),
                "y": _percent(1 - day.runs / top),
                "height": _percent(day.runs / top),
                "failed_y": _percent(1 - day.failed / top),
                "failed_height": _percent(day.failed / top),
            }
            for index, day in enumerate(days)
        ],
    }


def _round_up(count: int) -> int:
    """To a round number whose half is whole."""
    step = 2 if count < 20 else 10 ** (len(str(count)) - 1)
    return int(max(math.ceil(count / step), 1) * step)


def _percent(share: float) -> str:
    return f"{share:.2%}"
