"""What more processes buy: in audit entries, in decisions and in runs, each a second."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

import httpx2

from benchmarks.installation import Stack
from benchmarks.marks import ADDRESS, Marks
from tests.support.servers import free_port, is_listening, wait_for

PROCESSES, DECISIONS, RUNS, CLIENTS, SECONDS = (1, 2, 4), 400, 1500, 8, 3
APPEND = """
import time
from django.db import transaction
from approvals import audit

time.sleep(max({start} - time.time(), 0))
count = 0
while time.time() < {start} + {seconds}:
    with transaction.atomic():
        audit.record(None, "benchmark.entry")
    count += 1
print(count)
"""
PROPOSE = {"kind": "effect", "payload": {}}
START = """
from project.accounts.models import User
from workflows.engine import runs

requester = User.objects.get(username="requester")
for _ in range({runs}):
    runs.start("short", requester)
"""


def more_processes(stack: Stack) -> None:
    for what, measure in {"Audit entries": _entries, "Decisions": _decisions, "5-step runs": _runs}.items():
        rates = []
        for count in PROCESSES:
            rates.append(f"{measure(stack, count):,.0f} with {count}")
            stack.kill_everything()
        print(f"{what} a second, by the number of processes: {', '.join(rates)}", flush=True)
    stack.manage("audit", "verify")


def _entries(stack: Stack, count: int) -> float:
    code = APPEND.format(start=time.time() + 3 * count, seconds=SECONDS)
    with ThreadPoolExecutor(count) as threads:
        return sum(map(int, threads.map(stack.shell, [code] * count))) / SECONDS


def _decisions(stack: Stack, count: int) -> float:
    """Rejections, so that nothing is left for a sender."""
    ports = [free_port() for _ in range(count)]
    for port in ports:
        stack.spawn("web", "--port", port)
    wait_for(lambda: all(map(is_listening, ports)), "the web servers")
    with ExitStack() as cleanup:
        client = cleanup.enter_context(httpx2.Client(timeout=60, verify=False))
        threads = cleanup.enter_context(ThreadPoolExecutor(CLIENTS))

        def post(number: int, route: str, who: str, body: object) -> str:
            url, token = f"http://127.0.0.1:{ports[number % count]}/api/v1{route}", stack.tokens[who]
            reply = client.post(url, json=body, headers={"Authorization": f"Bearer {token}"})
            return str(reply.raise_for_status().json()["id"])

        def reject(number: int) -> str:
            return post(number, f"/actions/{made[number]}/reject", "approver", {"version": 1, "reason": "No"})

        made = list(threads.map(lambda number: post(number, "/actions", "requester", PROPOSE), range(DECISIONS)))
        began = time.monotonic()
        list(threads.map(reject, range(DECISIONS)))
        return DECISIONS / (time.monotonic() - began)


def _runs(stack: Stack, count: int) -> float:
    """From a full queue, leaving out the first fifth, while the workers start."""
    stack.shell(START.format(runs=RUNS))
    marks = _marks(stack.env[ADDRESS])
    stack.start(*["runs"] * count, "scheduler")
    ends = marks.take("end", RUNS)[RUNS // 5 :]
    wait_for(lambda: not stack.sql("SELECT 1 FROM workflows_run WHERE status != 'completed'"), "the runs")
    return len(ends) / (ends[-1] - ends[0])


_marks = cache(Marks)
