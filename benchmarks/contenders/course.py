"""The course that every contender runs, so that all are timed by the same code. Each prints one line of JSON."""

import json
import os
import time
from collections.abc import Callable
from statistics import median
from typing import Any

from benchmarks.marks import ADDRESS, Marks, mark
from benchmarks.sizes import LONG

RUNS, DECISIONS = 500, 40


class Course:
    def __init__(self) -> None:
        self.marks = Marks(os.environ[ADDRESS])
        self.figures: dict[str, float] = {}

    def step(self, start: Callable[[], Any]) -> None:
        """Milliseconds from one step's start to the next's. The run marks its "first" and "last" steps."""
        laps = []
        for _ in range(4):
            start()
            laps.append((self.marks.take("last")[0] - self.marks.take("first")[0]) / (LONG - 1))
        self.figures["step"] = median(laps[1:]) * 1000

    def throughput(self, enqueue: Callable[[], Any], unfinished: Callable[[], bool]) -> None:
        """Runs a second, from the first enqueue until the database has them all as finished. Each marks its "end"."""
        for count in (100, RUNS):  # The first lap warms up.
            began = time.monotonic()
            for _ in range(count):
                enqueue()
            self.marks.take("end", count)
            while unfinished():
                time.sleep(0.005)
            self.figures["throughput"] = count / (time.monotonic() - began)

    def resume(self, park: Callable[[], Any], decide: Callable[[Any], Any], **marks: str) -> None:
        """Milliseconds from calling `decide` on a run that `park` left waiting, until each of these marks.

        The mark "returned" is made when that call returns.
        """
        laps: dict[str, list[float]] = {figure: [] for figure in marks}
        for _ in range(10 + DECISIONS):
            waiting = park()
            time.sleep(0.05)
            began = time.monotonic()
            decide(waiting)
            if "returned" in marks.values():
                mark("returned")
            for figure, name in marks.items():
                laps[figure].append(self.marks.take(name)[0] - began)
        self.figures |= {figure: median(times[10:]) * 1000 for figure, times in laps.items()}

    def report(self) -> None:
        print(json.dumps(self.figures), flush=True)
