import logging
from argparse import ArgumentParser
from typing import Any

from project.stack import options, worker
from project.stack.signals import exit_now, stop_signal
from project.stack.supervisor import Child, supervise
from workflows.definitions import registry
from workflows.runtime.jobs import QUEUES, RUNS
from workflows.support.commands import PlainCommand

log = logging.getLogger(__name__)


class Command(PlainCommand):
    help = "Run one worker. Start as many as you like."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=QUEUES, help="default: both, each in a process of its own")
        parser.add_argument("--threads", type=options.count, help="default: 32 for runs, 24 for sending")
        options.add_supervised(parser)

    def handle(self, *args: Any, queue: str | None, threads: int | None, supervised: bool, **kwargs: Any) -> None:
        registry.load()
        stop = stop_signal(with_parent=supervised)
        if not queue:
            # A process each, so that sending never waits behind runs.
            sized = {RUNS: ["--threads", str(threads)]} if threads else {}
            supervise([Child(["worker", "--queue", name, *sized.get(name, [])]) for name in QUEUES], stop)
            return
        try:
            stopped = worker.work(queue, threads or worker.THREADS[queue], stop)
        except Exception:
            log.exception("The worker failed")
            stopped = False
        exit_now(0 if stopped else 1)
