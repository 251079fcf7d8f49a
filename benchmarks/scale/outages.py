"""How long work takes to go on after the database goes silent or fills its disk, and what absurd input costs."""

import time
from contextlib import closing
from statistics import median

import httpx2

from benchmarks.installation import Stack
from benchmarks.scale.stalls import LETTER
from tests.support.relay import Relay
from tests.support.servers import wait_for
from tests.support.smtp import Smtp

SILENT_SECONDS, FULL_SECONDS, DEPTH = 6, 40, 900
EMAIL = {"kind": "email", "payload": LETTER}


def silent_database(stack: Stack) -> None:
    if not stack.postgres:
        print("Silent connections need --postgres.")
        return
    smtp, port = Smtp().start(), stack.postgres.port
    with closing(Relay(port)) as relay:
        stack.start("web", "scheduler", EMAIL_URL=smtp.url)
        stack.env["DATABASE_URL"] = stack.postgres.url.replace(str(port), str(relay.port))
        stack.spawn("worker", "--queue", "sending", "--threads", "1")  # With more, a fresh one would take over.
        stack.wait_for_action(stack.approve(stack.post("/actions", EMAIL)["id"])["id"])
        action = stack.post("/actions", EMAIL)["id"]
        time.sleep(2)
        relay.go_silent()
        stack.approve(action)
        time.sleep(SILENT_SECONDS)
        relay.mend()
        mended = time.monotonic()
        stack.wait_for_action(action)
        recovery = time.monotonic() - mended
        relay.go_silent()
        asked = time.monotonic()
        stack.stop("sending")
        stopping = time.monotonic() - asked
    smtp.stop()
    print(
        f"A sender whose connections are lost in {SILENT_SECONDS} s of silence sends again {recovery:.1f} s after it; "
        f"in the silence, SIGTERM ends it in {stopping:.1f} s"
    )


def full_disk(stack: Stack) -> None:
    if stack.postgres:
        print("A full disk is measured without --postgres.")
        return

    smtp = Smtp().start()
    stack.start("web", "sending", "scheduler", EMAIL_URL=smtp.url)
    action = stack.post("/actions", EMAIL)["id"]
    wait_for(lambda: len(smtp.messages) == 3, "the notices to the reviewers")
    smtp.fail("kept", "hang")
    stack.approve(action)
    wait_for(smtp.hanging.is_set, "the message")
    stack.limit_files(40_000)
    smtp.release()
    health = httpx2.get(f"{stack.url}/healthz")
    time.sleep(FULL_SECONDS)
    stack.limit_files()
    freed = time.monotonic()
    status = stack.wait_for_action(action, "completed", "outcome_unknown")["status"]
    print(
        f"With the disk full for {FULL_SECONDS} s, /healthz gives {health.status_code} {health.json().get('reason')}; "
        f"a confirmed email is {status} {time.monotonic() - freed:.1f} s after there is room"
    )
    smtp.stop()


def deep_evidence(stack: Stack) -> None:
    client = stack.start("web").api()
    body = (
        '{"kind":"task","payload":{"title":"Call"},"evidence":[{"tool":"t","result":'
        + "[" * DEPTH
        + "]" * DEPTH
        + "}]}"
    )
    replies = [client.post("/actions", content=body, headers={"Content-Type": "application/json"}) for _ in range(5)]
    took = median(reply.elapsed.total_seconds() for reply in replies)
    print(f"Evidence nested {DEPTH} deep gives {replies[-1].status_code} in {took * 1000:.0f} ms")
