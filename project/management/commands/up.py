import threading
from argparse import SUPPRESS, ArgumentParser
from contextlib import nullcontext
from typing import Any

from django.db import connection

from project.stack import options, reloader, web
from project.stack.signals import stop_signal
from project.stack.supervisor import Child, supervise
from workflows.definitions import registry
from workflows.runtime.jobs import QUEUES
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Run everything: the web server, the workers and the scheduler."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_address(parser)
        parser.add_argument("--reload", action="store_true", help="pick up edits to your workflows as you save them")
        parser.add_argument("--load-only", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, host: str, port: int, reload: bool, load_only: bool, **kwargs: Any) -> None:
        with reloader.watching() if reload else nullcontext() as edited:
            registry.load()
            if not load_only:
                self._run(host, port, edited)

    def _run(self, host: str, port: int, edited: threading.Event | None) -> None:
        # Held here, so that requests queue instead of failing while the web server restarts.
        listener = web.listen(host, port)
        stop = stop_signal()
        self.stdout.write(f"{web.greeting(listener)}\nPress Ctrl-C to stop.")
        self.stdout.flush()
        connection.close()
        children = [
            Child(["web", "--socket", str(listener.fileno())], inherits=(listener.fileno(),)),
            *(Child(["worker", "--queue", queue]) for queue in QUEUES),
            Child(["scheduler"]),
        ]
        supervise(children, stop, restart=edited)
