"""The waterfall's time axis. Long waits are folded, so that a night's wait doesn't flatten the steps around it."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

LONG_WAIT_SECONDS = 5
FOLD_SHARE = 0.2  # of the time spent working


@dataclass(frozen=True)
class Span:
    """In percent of the axis, as text, since SVG wants a decimal point in every language."""

    x: str
    width: str


class Axis:
    def __init__(self, busy: Iterable[tuple[datetime, datetime]]) -> None:
        stretches: list[list[float]] = []
        for start, end in sorted((start.timestamp(), end.timestamp()) for start, end in busy):
            if stretches and start - stretches[-1][1] <= LONG_WAIT_SECONDS:
                stretches[-1][1] = max(stretches[-1][1], end)
            else:
                stretches.append([start, max(start, end)])
        fold = max(sum(end - start for start, end in stretches) * FOLD_SHARE, 0.02)
        # The axis is linear between these (time, position) knots.
        self._times: list[float] = []
        self._positions: list[float] = []
        for start, end in stretches:
            position = self._positions[-1] + fold if self._positions else 0
            self._times += [start, end]
            self._positions += [position, position + end - start]

    def span(self, start: datetime, end: datetime) -> Span:
        return self._span(start.timestamp(), end.timestamp())

    def folds(self) -> list[Span]:
        return [self._span(start, end) for start, end in zip(self._times[1::2], self._times[2::2], strict=False)]

    def _span(self, start: float, end: float) -> Span:
        x = min(self._percent(start), 99)
        return Span(f"{x:.2f}%", f"{max(self._percent(end) - x, 1):.2f}%")

    def _percent(self, time: float) -> float:
        after = min(max(bisect_right(self._times, time), 1), len(self._times) - 1)
        (t0, t1), (p0, p1) = self._times[after - 1 : after + 1], self._positions[after - 1 : after + 1]
        share = min(max((time - t0) / (t1 - t0), 0), 1) if t1 > t0 else 0
        return 100 * (p0 + share * (p1 - p0)) / (self._positions[-1] or 1)
