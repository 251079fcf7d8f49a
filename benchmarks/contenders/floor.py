"""The least that the durable writes can cost: plain SQL on bare tables, with nothing read or checked.

A step is one committed statement that stores an output and moves a run on. An approval is three audited commits (the
decision, the intent and the receipt) and the next step's, made by three processes that wake each other through Redis.
"""

import hmac
import multiprocessing
import os
from collections.abc import Callable
from typing import Any

import psycopg
from redis import Redis

from benchmarks.contenders.course import Course
from benchmarks.marks import mark
from benchmarks.sizes import LONG

TABLES = """
    CREATE TABLE IF NOT EXISTS floor_run (id serial PRIMARY KEY, step int, status text);
    CREATE TABLE IF NOT EXISTS floor_step (run int, step int, output text, UNIQUE (run, step));
    CREATE TABLE IF NOT EXISTS floor_record (run int, status text, UNIQUE (run, status));
    CREATE TABLE IF NOT EXISTS floor_entry (number int PRIMARY KEY, run int, status text, signature text);
    CREATE TABLE IF NOT EXISTS floor_head AS SELECT 0 AS number, '' AS signature
"""
STEP = """
    WITH moved AS (UPDATE floor_run SET step = %(step)s WHERE id = %(run)s RETURNING id)
    INSERT INTO floor_step SELECT id, %(step)s, %(output)s FROM moved
"""
# The key is not in the database, so the head must be locked and read before an entry can be signed.
LOCK_HEAD = "BEGIN; SELECT number, signature FROM floor_head FOR UPDATE"
MOVE = """
    WITH moved AS (UPDATE floor_run SET status = %(status)s WHERE id = %(run)s),
    recorded AS (INSERT INTO floor_record VALUES (%(run)s, %(status)s)),
    audited AS (INSERT INTO floor_entry VALUES (%(number)s, %(run)s, %(status)s, %(signature)s))
    UPDATE floor_head SET number = %(number)s, signature = %(signature)s
"""


class Process:
    def __init__(self) -> None:
        self.database: Any = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
        self.redis: Any = Redis.from_url(os.environ["REDIS_URL"])

    def new_run(self) -> int:
        return int(self.database.execute("INSERT INTO floor_run (step) VALUES (0) RETURNING id").fetchone()[0])

    def step(self, run: int, number: int) -> None:
        self.database.execute(STEP, {"run": run, "step": number, "output": f'{{"n":{number}}}'})

    def move(self, run: int, status: str) -> None:
        number, last = self.database.execute(LOCK_HEAD).set_result(1).fetchone()
        signature = hmac.digest(b"key", f"{last} {run} {status}".encode(), "sha256").hex()
        self.database.execute(MOVE, {"run": run, "status": status, "number": number + 1, "signature": signature})
        self.database.commit()

    def long_run(self) -> None:
        run = self.new_run()
        for number in range(LONG):
            if number in (0, LONG - 1):
                mark("last" if number else "first")
            self.step(run, number)

    def approve(self, run: int) -> None:
        self.move(run, "approved")
        self.redis.lpush("floor:send", run)

    def send(self, run: int) -> None:
        self.move(run, "executing")
        mark("effect")
        self.move(run, "completed")
        self.redis.lpush("floor:resume", run)

    def resume(self, run: int) -> None:
        self.step(run, 1)
        mark("after")


def serve(job: Callable[[Process, int], None]) -> None:
    process = Process()
    while True:
        if message := process.redis.brpop(f"floor:{job.__name__}", timeout=1):
            job(process, int(message[1]))


def main() -> None:
    for job in (Process.send, Process.resume):
        multiprocessing.Process(target=serve, args=[job], daemon=True).start()
    course, process = Course(), Process()
    process.database.execute(TABLES)
    course.step(process.long_run)
    course.resume(process.new_run, process.approve, decided="returned", effect="effect", after="after")
    course.report()


if __name__ == "__main__":
    main()
