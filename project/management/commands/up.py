from argparse import ArgumentParser
from typing import Any

from django.db import connection

from project.stack import options, web
from project.stack.signals import stop_signal
from project.stack.supervisor import Child, supervise
from workflows.definitions import registry
from workflows.runtime.jobs import QUEUES
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Run everything: the web server, the workers and the scheduler."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_address(parser)

    def handle(self, *args: Any, host: str, port: int, **kwargs: Any) -> None:
        registry.load()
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
        supervise(children, stop)
