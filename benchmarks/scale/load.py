"""Starting up, one very long run, and many runs that wait on the model."""

import time
from statistics import median

from benchmarks.installation import Stack
from benchmarks.marks import ADDRESS, Marks
from benchmarks.sizes import GROWING
from tests.support.claude import Claude, saying
from tests.support.servers import wait_for
from tests.support.smtp import Smtp

CROWD, MODEL_SECONDS = 100, 2


def start(stack: Stack) -> None:
    laps = []
    for _ in range(6):
        stack.kill_everything()
        began = time.monotonic()
        stack.up()
        laps.append(time.monotonic() - began)
        stack.wait_for_workers()
    print(f"up: serving after {median(laps[1:]):.1f} s; {stack.megabytes():.0f} MB at rest")


def long_run(stack: Stack) -> None:
    marks = Marks(stack.env[ADDRESS])
    stack.up().wait_for_workers()
    before, ratios = stack.stored_bytes(), []
    for _ in range(5):
        run = stack.start_run("growing")
        first, second, third, last = marks.take("lap", 4)
        ratios.append((last - third) / (second - first))
        stack.wait_for_run(run)
    stored = (stack.stored_bytes() - before) / len(ratios) / 1e6
    print(
        f"{GROWING} steps of 1 KB: the last 200 take {median(ratios):.2f} times the first 200; {stored:.1f} MB stored"
    )


def waiting_on_the_model(stack: Stack) -> None:
    marks, claude, smtp = Marks(stack.env[ADDRESS]), Claude(), Smtp().start()
    claude.default = saying("Hello", delay=MODEL_SECONDS)
    try:
        stack.up(**claude.env, EMAIL_URL=smtp.url).wait_for_workers()
        [action] = stack.wait_for_run(stack.start_run("mailing"), "waiting")["actions"]
        client, began = stack.api(), time.monotonic()
        for _ in range(CROWD):
            client.post("/runs", json={"workflow": "thinking", "input": {}}).raise_for_status()
        approved = time.monotonic()
        stack.post(f"/actions/{action}/approve", {"version": 1}, "approver")
        wait_for(lambda: smtp.to("ops@example.com"), "the email")
        sent = time.monotonic() - approved
        marks.take("end", CROWD)
        wait_for(lambda: not stack.sql("SELECT 1 FROM workflows_run WHERE status != 'completed'"), "the runs")
        took = time.monotonic() - began
    finally:
        claude.stop()
        smtp.stop()
    print(
        f"{CROWD} runs that each wait {MODEL_SECONDS} s on the model: done in {took:.1f} s; "
        f"an approval made meanwhile was sent in {sent:.2f} s; {stack.megabytes():.0f} MB afterwards"
    )
