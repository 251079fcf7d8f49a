import socket
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from project.stack import options, web
from project.stack.signals import exit_now, stop_signal
from workflows.definitions import registry
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Run the web server alone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_address(parser)
        options.add_supervised(parser)
        parser.add_argument("--threads", type=options.count, default=web.THREADS, help=f"default: {web.THREADS}")
        parser.add_argument("--socket", type=int, dest="inherited", help=SUPPRESS)

    def handle(
        self, *args: Any, host: str, port: int, threads: int, supervised: bool, inherited: int, **kwargs: Any
    ) -> None:
        registry.load()
        if supervised:
            listener = socket.socket(fileno=inherited)
        else:
            listener = web.listen(host, port)
            self.stdout.write(web.greeting(listener))
            self.stdout.flush()
        exit_now(0 if web.serve(listener, threads, stop_signal(with_parent=supervised)) else 1)
