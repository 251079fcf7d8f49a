"""The least that a durable step can cost: one committed statement that stores an output and moves a run on."""

import os

import psycopg

from benchmarks.contenders.course import Course
from benchmarks.marks import mark
from benchmarks.sizes import LONG

STEP = """
    WITH moved AS (UPDATE floor_run SET step = %(step)s WHERE id = %(run)s RETURNING id)
    INSERT INTO floor_step SELECT id, %(step)s, %(output)s FROM moved
"""


def main() -> None:
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as database:
        database.execute("CREATE TABLE IF NOT EXISTS floor_run (id serial PRIMARY KEY, step int)")
        database.execute("CREATE TABLE IF NOT EXISTS floor_step (run int, step int, output text, UNIQUE (run, step))")

        def run() -> None:
            [(run_id,)] = database.execute("INSERT INTO floor_run (step) VALUES (0) RETURNING id")
            for number in range(LONG):
                if number in (0, LONG - 1):
                    mark("last" if number else "first")
                database.execute(STEP, {"run": run_id, "step": number, "output": f'{{"n":{number}}}'})

        course = Course()
        course.step(run)
        course.report()


if __name__ == "__main__":
    main()
