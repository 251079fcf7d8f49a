from argparse import ArgumentParser
from typing import Any

from project.stack import options
from project.stack.signals import stop_signal
from workflows.definitions import registry
from workflows.runtime.sweep import run_scheduler
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Run the scheduler, which starts scheduled runs and recovers lost work. More than one is safe."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_supervised(parser)

    def handle(self, *args: Any, supervised: bool, **kwargs: Any) -> None:
        registry.load()
        run_scheduler(stop_signal(with_parent=supervised))
