"""A result as a chart, where that reads better than its table. Places are percentages, so the SVG needs no style."""

import math
import re
from collections.abc import Collection
from typing import Any

from project.flows.ask.tables import is_measure, written

MOST_BARS, MOST_POINTS, MOST_SERIES = 15, 400, 5
A_TIME = re.compile(r"\d{4}(-(\d\d|Q\d|W\d\d)(-\d\d)?.*)?")


def chart(result: dict[str, Any], shares: Collection[str] = ()) -> dict[str, Any] | None:
    """Lines for a measure over time, bars for one across labels, and nothing for any other shape."""
    columns, rows = result["columns"], result["rows"]
    measures = [index for index, pair in enumerate(zip(columns, result["types"], strict=True)) if is_measure(*pair)]
    labels = [index for index in range(len(columns)) if index not in measures]
    if not measures or len(labels) not in (1, 2) or len(rows) < 2 or result["truncated"]:
        return None
    measure = measures[0]
    is_share = columns[measure] in shares
    if all(row[measure] is None for row in rows) or len({repr([row[i] for i in labels]) for row in rows}) < len(rows):
        return None
    time = next((index for index in labels if all(A_TIME.fullmatch(str(row[index])) for row in rows)), None)
    if time is not None and len({row[time] for row in rows}) > 2:
        series = next((index for index in labels if index != time), None)
        points = {("" if series is None else str(row[series]), str(row[time])): row[measure] for row in rows}
        drawn = _lines(points, is_share)
    else:
        named = [(" · ".join(_short(row[index]) for index in labels), row[measure]) for row in rows]
        drawn = _bars(named, is_share) if len(rows) <= MOST_BARS else None
    return drawn and {"measure": columns[measure], **drawn}


def _bars(values: list[tuple[str, float | None]], is_share: bool) -> dict[str, Any]:
    ends = [0, *(value or 0 for _label, value in values)]
    low, span = min(ends), (max(ends) - min(ends)) or 1
    bars = [
        {
            "label": label,
            "value": written(value, is_share),
            "x": _percent((min(value or 0, 0) - low) / span),
            "width": _percent(abs(value or 0) / span),
            "is_negative": (value or 0) < 0,
        }
        for label, value in values
    ]
    return {"bars": bars}


def _lines(points: dict[tuple[str, str], float | None], is_share: bool) -> dict[str, Any] | None:
    names, times = list(dict.fromkeys(name for name, _time in points)), sorted({time for _name, time in points})
    if len(names) > MOST_SERIES or len(times) > MOST_POINTS:
        return None
    ends = [0, *(value for value in points.values() if value is not None)]
    step = _round_up((max(ends) - min(ends)) / 4 or 1)
    low, high = math.floor(min(ends) / step), max(math.ceil(max(ends) / step), math.floor(min(ends) / step) + 1)

    def height(value: float) -> str:
        return _percent((high - value / step) / (high - low))

    def dot(name: str, index: int) -> dict[str, str] | None:
        if (value := points.get((name, times[index]))) is None:
            return None
        title = f"{name} {_short(times[index])}: {written(value, is_share)}".strip()
        return {"x": _percent(index / (len(times) - 1)), "y": height(value), "title": title}

    lines = []
    for name in names:
        dots = [dot(name, index) for index in range(len(times))]
        strokes = [pair for pair in zip(dots, dots[1:], strict=False) if all(pair)]  # noqa: RUF007
        lines.append({"name": name, "dots": list(filter(None, dots)), "strokes": strokes})
    middle, last = (len(times) - 1) // 2, len(times) - 1
    return {
        "lines": lines,
        "is_dense": len(times) > 40,
        "ticks": [(written(float(f"{n * step:.12g}"), is_share), height(n * step)) for n in range(low, high + 1)],
        "times": [
            (_short(times[i]), _percent(i / last), at) for i, at in [(0, "start"), (middle, "middle"), (last, "end")]
        ],
    }


def _round_up(size: float) -> float:
    power = 10.0 ** math.floor(math.log10(size))
    return next(power * each for each in (1, 2, 5, 10) if power * each >= size)


def _short(label: Any) -> str:
    return "—" if label is None else str(label).removesuffix("T00:00:00")


def _percent(share: float) -> str:
    return f"{share * 100:.2f}%"
