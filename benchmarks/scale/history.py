"""Pages at a tenth of a large history and at all of it, and the cost of doing nothing while its approvals wait.

The waiting runs are real. The finished ones are copies, made in SQL, of one real run of ten steps.
"""

import time
from statistics import quantiles

from benchmarks.installation import Stack
from benchmarks.scale.visitor import Visitor, cookie_for
from tests.support.servers import wait_for

FINISHED, WAITING = 100_000, 10_000
PEOPLE = ("requester", "approver", "admin")
IDLE_SECONDS = 20
START = """
from django.contrib.auth import get_user_model
from workflows.engine import runs
user = get_user_model().objects.get(username="requester")
for _ in range({count}):
    runs.start("mailing", user)
"""
COPY = "from benchmarks.scale.copies import copy_run; copy_run({run!r}, {count})"


def pages_and_idling(stack: Stack) -> None:
    stack.up().wait_for_workers()
    run = stack.wait_for_run(stack.start_run("ten"))["id"]
    cookies, times = [cookie_for(stack, who) for who in PEOPLE], []
    for tenths in (1, 9):
        stack.shell(COPY.format(run=run, count=FINISHED * tenths // 10))
        for _ in range(tenths):
            stack.shell(START.format(count=WAITING // 10))
            wait_for(lambda: not _busy(stack), "the runs to reach their approvals", seconds=900, pause=1)
            stack.sql("UPDATE notices_notice SET status = 'sent'")  # Nobody needs thirty thousand notices.
        if stack.env["DATABASE_URL"]:
            stack.sql("VACUUM ANALYZE")
        [(waiting,)] = stack.sql("SELECT public_id FROM workflows_run ORDER BY id DESC LIMIT 1")
        paths = {"home": "/", "runs": "/runs/", "run": f"/runs/{waiting}/", "inbox": "/inbox/"}
        times.append({name: [_p95(Visitor(stack, cookie), path) for cookie in cookies] for name, path in paths.items()})

    [(runs, steps)] = stack.sql("SELECT (SELECT count(*) FROM workflows_run), count(*) FROM workflows_attempt")
    print(f"Pages with {runs} runs and {steps} steps, p95 in ms (and at a tenth of that), for {', '.join(PEOPLE)}:")
    for name, tenth in times[0].items():
        print(
            f"  {name}:", ", ".join(f"{all_:.0f} ({few:.0f})" for few, all_ in zip(tenth, times[1][name], strict=True))
        )

    [(pending,)] = stack.sql("SELECT count(*) FROM approvals_action WHERE status = 'pending_approval'")
    before = stack.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    share = (stack.cpu_seconds() - before) / IDLE_SECONDS
    print(f"{pending} runs waiting for approval: {_busy(stack)} hold a worker; idle CPU is {share:.1%} of a core")


def _busy(stack: Stack) -> int:
    return int(stack.sql("SELECT count(*) FROM workflows_branch WHERE status IN ('ready', 'running')")[0][0])


def _p95(visitor: Visitor, path: str) -> float:
    laps = []
    for _ in range(140):
        began = time.perf_counter()
        visitor.get(path)
        laps.append((time.perf_counter() - began) * 1000)
    return quantiles(laps[40:], n=20)[-1]  # The first laps give each of the server's threads its connection.
