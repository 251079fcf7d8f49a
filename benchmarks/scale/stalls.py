"""How long one person waits behind another's backlog, a silent server, a large cancellation, or retention."""

import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from benchmarks.installation import Stack
from benchmarks.scale.visitor import Visitor, cookie_for
from tests.support.servers import wait_for

BACKLOG, EMAILS, WAITING = 2000, 16, 1000
LETTER = {"to": ["ops@example.com"], "subject": "Hi", "body": "Hello"}
START_MANY = """
from django.db import transaction
from project.accounts.models import User
from workflows.engine import runs
user = User.objects.get(username="requester")
with transaction.atomic():
    for _ in range({count}):
        runs.start({workflow!r}, user)
"""


def behind_a_backlog(stack: Stack) -> None:
    stack.up()
    if stack.postgres:  # where there may be several workers, which each decide alone whose turn it is
        stack.start("runs")
    stack.wait_for_workers(4 if stack.postgres else 3)
    cookie = cookie_for(stack, "requester")

    def forked_run(who: str, watch: bool = False) -> float:
        began, run = time.monotonic(), stack.start_run("forked", who=who)
        looked_at = 0.0
        while not _count(stack, "workflows_run", f"public_id = '{run}' AND status = 'completed'"):
            if watch and time.monotonic() > looked_at + 1:
                looked_at = time.monotonic()
                Visitor(stack, cookie).get(f"/runs/{run}/")
            time.sleep(0.05)
        return time.monotonic() - began

    alone = median(forked_run("outsider") for _ in range(3))
    for workflow in ("ten", "slow"):
        wait_for(lambda: not _count(stack, "workflows_run", "finished_at IS NULL"), "the backlog", 900, pause=0.5)
        stack.shell(START_MANY.format(count=BACKLOG, workflow=workflow))
        with ThreadPoolExecutor() as both:
            others, own = both.map(forked_run, ["outsider", "requester"], [False, True])
        left = _count(stack, "workflows_run", "finished_at IS NULL")
        print(
            f"Behind {BACKLOG} “{workflow}” runs, a run that takes {alone:.2f} s alone takes {others:.2f} s for "
            f"another member, and {own:.2f} s for the same one, who watches it; {left} were still to finish"
        )


def behind_a_silent_server(stack: Stack) -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent:
        stack.up(EMAIL_URL=f"smtp://127.0.0.1:{silent.getsockname()[1]}").wait_for_workers()
        for _ in range(EMAILS):
            stack.approve(stack.post("/actions", {"kind": "email", "payload": LETTER})["id"])
        laps = [_local_task(stack)[1] for _ in range(5)]
    print(f"Behind {EMAILS} emails to a server that never greets, a local task takes at worst {max(laps):.2f} s")


def behind_a_cancellation(stack: Stack) -> None:
    stack.up().wait_for_workers()
    run = stack.start_run("mailing_each", {"count": WAITING})
    pending = partial(_count, stack, "approvals_action", "status = 'pending_approval'")
    wait_for(lambda: pending() == WAITING, "the drafts", 900, pause=0.25)
    with ThreadPoolExecutor() as meanwhile:
        others = meanwhile.submit(_worst_approval, stack, lambda: _count(stack, "workflows_run", "finished_at IS NULL"))
        began = time.monotonic()
        stack.post(f"/runs/{run}/cancel")
        answered, worst = time.monotonic() - began, others.result()
    print(
        f"Cancelling {WAITING} waiting actions answers in {answered:.2f} s and ends in {time.monotonic() - began:.1f} "
        f"s; an approval meanwhile takes at worst {worst:.2f} s"
    )

    stack.kill_everything()
    long_ago = "'2020-01-01 00:00:00'"
    stack.sql(f"UPDATE workflows_run SET created_at = {long_ago}, finished_at = {long_ago}")
    stack.sql(f"UPDATE approvals_action SET changed_at = {long_ago} WHERE kind = 'email'")
    stack.start("web", "sending", COUNTERSIGN_RETENTION_DAYS="30").wait_for_workers(1)
    _local_task(stack)
    began = time.monotonic()
    stack.start("scheduler")
    worst = _worst_approval(stack, lambda: _count(stack, "approvals_action", "kind = 'email' AND NOT blanked"))
    print(f"Retention forgets them in {time.monotonic() - began:.1f} s; an approval takes at worst {worst:.2f} s")


def _worst_approval(stack: Stack, goes_on: Callable[[], object]) -> float:
    laps = [_local_task(stack)[0]]
    while goes_on():
        laps.append(_local_task(stack)[0])
    return max(laps)


def _local_task(stack: Stack) -> tuple[float, float]:
    """Seconds for the slower of proposing and approving it, and from its approval until it is done."""
    began = time.monotonic()
    action = stack.post("/actions", {"kind": "task", "payload": {"title": "Call"}}, "outsider")["id"]
    proposed = time.monotonic()
    stack.post(f"/actions/{action}/approve", {"version": 1}, "approver")
    approved = time.monotonic()
    wait_for(lambda: _count(stack, "approvals_action", f"public_id = '{action}' AND status = 'completed'"), "it", 900)
    return max(proposed - began, approved - proposed), time.monotonic() - proposed


def _count(stack: Stack, table: str, where: str) -> int:
    return int(stack.sql(f"SELECT count(*) FROM {table} WHERE {where}")[0][0])
