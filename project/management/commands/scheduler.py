from argparse import ArgumentParser
from typing import Any

from project.stack import options
from project.stack.signals import exit_within, stop_signal
from workflows.definitions import registry
from workflows.runtime.sweep import run_scheduler
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Run the scheduler, which starts scheduled runs and recovers lost work. More than one is safe."

    def add_arguments(self, parser: ArgumentParser) -> None:
        options.add_supervised(parser)

    def handle(self, *args: Any, supervised: bool, **kwargs: Any) -> None:
        registry.load()
        stop = stop_signal(with_parent=supervised)
        exit_within(0, stop)
        run_scheduler(stop)
