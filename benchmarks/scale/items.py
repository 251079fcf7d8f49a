"""What one item of a foreach costs, in processor time of the worker and its database together."""

import time
from statistics import median

import psutil

from benchmarks.installation import Stack
from benchmarks.marks import ADDRESS, Marks
from benchmarks.sizes import LONG

IDLE_ITEMS, STEP_RUNS = 2000, 20
PROPOSING = (200, 2000, 10_000)


def per_item(stack: Stack) -> None:
    marks = Marks(stack.env[ADDRESS])
    stack.start("web", "runs").wait_for_workers(1)

    def milliseconds(workflow: str, count: int, runs: int = 1) -> float:
        """For each of `count`, until the runs' "last" marks. Nothing polls meanwhile."""
        began = _cpu_seconds(stack)
        for _ in range(runs):
            stack.start_run(workflow, {"count": count})
            marks.take("last")
        return (_cpu_seconds(stack) - began) * 1000 / count / runs

    milliseconds("idle_each", 200), milliseconds("long", LONG)
    laps = [(milliseconds("long", LONG, STEP_RUNS), milliseconds("idle_each", IDLE_ITEMS)) for _ in range(3)]
    step, item = map(median, zip(*laps, strict=True))
    print(f"CPU for a step: {step:.2f} ms; for an item that does nothing: {item:.2f} ms, or {item / step:.1f} steps")
    milliseconds("proposing_each", 20)
    for count in PROPOSING:
        print(f"CPU for an item that proposes an email, of {count}: {milliseconds('proposing_each', count):.1f} ms")
        time.sleep(1)


def _cpu_seconds(stack: Stack) -> float:
    everyone = stack.processes("runs")
    if stack.postgres:
        server = psutil.Process(stack.postgres.pid)
        everyone += [server, *server.children()]
    # With children that have ended, such as PostgreSQL's sessions.
    return float(sum(sum(process.cpu_times()[:4]) for process in everyone))
