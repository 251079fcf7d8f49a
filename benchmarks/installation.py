"""Throwaway installations for the benchmarks, made with the test suite's real servers."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.marks import ADDRESS
from tests.support import stack
from tests.support.servers import Postgres, Redis, wait_for

ROOT = stack.ROOT


class Stack(stack.Stack):
    postgres: Postgres | None = None

    def wait_for_workers(self, count: int = 3) -> "Stack":
        def announced() -> int:
            alive = {str(process.pid) for process in self.processes()}
            return sum(name.rpartition(":")[2] in alive for (name,) in self.sql("SELECT name FROM workflows_process"))

        wait_for(lambda: announced() >= count, "the workers")
        return self

    def megabytes(self) -> float:
        """The proportional set size of all its processes."""
        return float(sum(process.memory_full_info().pss for process in self.processes()) / 1e6)

    def cpu_seconds(self) -> float:
        return float(sum(sum(process.cpu_times()[:2]) for process in self.processes()))

    def stored_bytes(self) -> int:
        """The database's size, with its indexes."""
        on_sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.sql("SELECT pg_database_size(current_database())" if self.redis else on_sqlite)[0][0])


@contextmanager
def postgres_server() -> Iterator[Postgres]:
    server = Postgres(durable=True).start()
    try:
        yield server
    finally:
        server.remove()


@contextmanager
def installation(postgres: Postgres | None = None) -> Iterator[Stack]:
    """On that server and Redis, or else the embedded default."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="countersign-bench-")))
        redis = Redis().start() if postgres else None
        if redis:
            cleanup.callback(redis.stop)
        made = Stack(folder, postgres.url if postgres else "", redis)
        made.postgres = postgres
        cleanup.callback(made.kill_everything)
        # The tests' watch on the network would slow every call, and is no part of the product.
        made.env |= {ADDRESS: str(folder / "marks"), "PYTHONPATH": ""}
        made.add_workflows("benchmarks.flows").add_cast()
        yield made
