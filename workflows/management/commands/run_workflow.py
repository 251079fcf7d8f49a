import json
import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import CommandError

from workflows.definitions import registry
from workflows.engine import foreground, runs, wait_kinds
from workflows.engine.masks import Mask
from workflows.models import Run, Wait
from workflows.runtime.jobs import without_broker
from workflows.support.commands import PlainCommand
from workflows.support.people import User, command_line_user
from workflows.templatetags.ui import duration, pretty
from workflows.web.api import RunOut


class Command(PlainCommand):
    help = "Run a workflow here, printing each step as it ends, until the run ends or waits for a person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--input", default="{}", metavar="JSON", help="the run's input, as a JSON object")
        parser.add_argument("--user", help="who requests it, and is asked its questions")
        parser.add_argument("--json", action="store_true", help="print the run as JSON, and the progress on stderr")

    def handle(self, name: str, **options: Any) -> None:
        try:
            given = json.loads(options["input"])
        except ValueError as error:
            raise CommandError(f"--input is not JSON: {error}.") from None
        self.progress, self.printed = self.stderr if options["json"] else self.stdout, set[int]()
        self.progress.style_func = None
        logging.getLogger("workflows.engine.execution").setLevel(logging.ERROR)  # The progress says it already.
        with _printing_to_stderr() if options["json"] else nullcontext():
            with without_broker():
                run = runs.start(runs.find_workflow(name, listed_only=True), self._user(options["user"]), given)
            self.progress.write(f"{registry.label(run.workflow)}: {settings.COUNTERSIGN_URL}{run.get_absolute_url()}")
            run = foreground.follow(run, self._print_steps)

        for warning in run.warnings:
            self.progress.write(f"Warning: {warning}")
        for wait in run.waits.filter(status=Wait.Status.OPEN):
            self.progress.write(f"{wait_kinds.KINDS[wait.kind].describe(wait)} The run goes on under `up`.")
        if options["json"]:
            self.stdout.write(RunOut.from_orm(run).model_dump_json())
        elif run.status == Run.Status.COMPLETED and run.result_json != "null":
            self.stdout.write(f"\n{pretty(Mask(run).plain(run.result_json))}")
        if run.status in (Run.Status.FAILED, Run.Status.CANCELLED):
            raise CommandError(run.error)

    def _user(self, name: str | None) -> User:
        user = get_user_model().objects.filter(username=name).first() if name else command_line_user()
        if user is None:
            raise CommandError(f"There is no user called “{name}”. Add one with `users add`.")
        return user

    def _print_steps(self, run: Run) -> None:
        ended = run.attempts.exclude(kind="parallel").exclude(finished_at=None).order_by("finished_at", "id")
        for pk, step, kind, index, status, start, end, error in ended.values_list(
            "pk", "step", "kind", "branch__index", "status", "started_at", "finished_at", "error"
        ):
            if end and pk not in self.printed:
                self.printed.add(pk)
                cause = "" if run.is_private else error
                label = {"item": f"{step}, item {index + 1}", "undo": f"undo {step}"}.get(kind, step)
                self.progress.write(f"  {status:<10} {label}  {duration(end - start)}  {cause}".rstrip())
                self.progress.flush()


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """By descriptor, since a step with a timeout prints from a process of its own."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
