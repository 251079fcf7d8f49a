"""DBOS, polling its queue every 10 ms and woken for messages by LISTEN. With `worker`, this is one of its workers."""

import os
import sys
import threading
import time
from typing import Any

from dbos import DBOS, DBOSClient

from benchmarks.contenders.course import Course
from benchmarks.marks import mark
from benchmarks.sizes import LONG, SHORT

URL = os.environ["DATABASE_URL"].replace("postgres://", "postgresql://")
# Its best for throughput on two cores, of 4, 8, 16, 32 and no limit.
WORKER_CONCURRENCY = 16


@DBOS.step()
def count(number: int, name: str = "") -> dict[str, int]:
    if name:
        mark(name)
    return {"n": number}


@DBOS.workflow(name="long")
def long() -> None:
    for number in range(LONG):
        count(number, {0: "first", LONG - 1: "last"}.get(number, ""))


@DBOS.workflow(name="short")
def short() -> None:
    for number in range(SHORT):
        count(number, "end" if number == SHORT - 1 else "")


@DBOS.workflow(name="gated")
def gated() -> None:
    mark("parked")
    DBOS.recv("decision", timeout_seconds=600)
    count(0, "effect")
    count(1, "after")


def work() -> None:
    settings = {"name": "bench", "system_database_url": URL, "log_level": "ERROR", "executor_id": str(os.getpid())}
    DBOS(config=settings)
    DBOS.launch()
    DBOS.register_queue("runs", polling_interval_sec=0.01, worker_concurrency=WORKER_CONCURRENCY)
    print("ready", flush=True)
    threading.Event().wait()


def main() -> None:
    course, client = Course(), DBOSClient(system_database_url=URL)

    def enqueue(name: str) -> Any:
        return client.enqueue({"queue_name": "runs", "workflow_name": name})

    def park() -> str:
        handle = enqueue("gated")
        course.marks.take("parked")
        time.sleep(0.02)
        return str(handle.get_workflow_id())

    course.step(lambda: enqueue("long"))
    course.throughput(
        lambda: enqueue("short"), lambda: bool(client.list_workflows(status=["ENQUEUED", "PENDING"], limit=1))
    )
    course.resume(
        park, lambda run: client.send(run, "approved", "decision"), decided="returned", effect="effect", after="after"
    )
    course.report()
    client.destroy()


if __name__ == "__main__":
    work() if sys.argv[1:] == ["worker"] else main()
