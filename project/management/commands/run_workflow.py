import json
import logging
import os
import subprocess
import sys
import textwrap
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from approvals.kinds import registry as kinds
from approvals.models import Policy
from approvals.statuses import Status
from project.backups import scratch
from workflows.definitions import registry
from workflows.engine import foreground, runs, wait_kinds
from workflows.engine.masks import Mask
from workflows.models import Attempt, Run, Wait
from workflows.runtime.jobs import without_broker
from workflows.support.commands import PlainCommand
from workflows.support.people import requester_named
from workflows.templatetags.ui import duration, pretty
from workflows.web.api import RunOut

DRY = "a dry run. Nothing is proposed, sent or kept."


class Command(PlainCommand):
    help = "Run a workflow here, printing each step as it ends, until the run ends or waits for a person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--input", default="{}", metavar="JSON", help="the run's input, as a JSON object")
        parser.add_argument("--user", help="who requests it, and is asked its questions")
        parser.add_argument("--answer", action="append", default=[], metavar="TEXT", help="for each question, in order")
        parser.add_argument("--json", action="store_true", help="print the run as JSON, and the progress on stderr")
        parser.add_argument("--dry-run", action="store_true", help="show its drafts; propose, notify and keep nothing")

    def handle(self, name: str, **options: Any) -> None:
        if options["dry_run"] and not scratch.is_here():
            self._run_in_scratch(name, options)
        else:
            self._run(name, options, is_dry=options["dry_run"])

    def _run_in_scratch(self, name: str, options: dict[str, Any]) -> None:
        command = [sys.executable, sys.argv[0], "run_workflow", "--dry-run"]
        command += [f"--{option}={options[option]}" for option in ("input", "user") if options[option] is not None]
        command += [f"--answer={text}" for text in options["answer"]]
        command += ["--json"] if options["json"] else []
        with scratch.installation() as environment:
            code = subprocess.run([*command, "--", name], env=environment).returncode
        if code:
            sys.exit(code)

    def _run(self, name: str, options: dict[str, Any], *, is_dry: bool) -> None:
        try:
            given = json.loads(options["input"])
        except ValueError as error:
            raise CommandError(f"--input is not JSON: {error}.") from None
        self.progress, self.printed = self.stderr if options["json"] else self.stdout, set[int]()
        self.progress.style_func = None
        logging.getLogger("workflows.engine.execution").setLevel(logging.ERROR)  # The progress says it already.
        with _printing_to_stderr() if options["json"] else nullcontext():
            if is_dry:
                _keep_everything_as_drafts()
            with without_broker():
                run = runs.start(runs.find_workflow(name, listed_only=True), requester_named(options["user"]), given)
            where = DRY if is_dry else settings.COUNTERSIGN_URL + run.get_absolute_url()
            self.progress.write(f"{registry.label(run.workflow)}: {where}")
            run = foreground.follow(run, self._print_steps, options["answer"])

        drafts = _drafts_of(run) if is_dry else []
        for draft in drafts:
            self._print_draft(draft)
        for warning in run.warnings:
            self.progress.write(f"Warning: {warning}")
        for wait in run.waits.filter(status=Wait.Status.OPEN):
            ending = "Give the answer with --answer to go on." if is_dry else "The run goes on under `up`."
            self.progress.write(f"{wait_kinds.KINDS[wait.kind].describe(wait)} {ending}")
        if options["json"]:
            shown = RunOut.from_orm(run).model_dump(mode="json") | ({"drafts": drafts} if is_dry else {})
            self.stdout.write(json.dumps(shown, ensure_ascii=False))
        elif run.status == Run.Status.COMPLETED and run.result_json != "null":
            self.stdout.write(f"\n{pretty(Mask(run).plain(run.result_json))}")
        if run.status in (Run.Status.FAILED, Run.Status.CANCELLED):
            raise CommandError(run.error)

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
                if error and not run.is_private:
                    self._print_traceback(run.attempts.get(pk=pk))
                self.progress.flush()

    def _print_traceback(self, attempt: Attempt) -> None:
        for frames in (reason["text"] for reason in attempt.reasons if reason["kind"] == "traceback"):
            self.progress.write(textwrap.indent(f"Traceback (most recent call last):\n{frames}{attempt.error}", "    "))

    def _print_draft(self, draft: dict[str, Any]) -> None:
        self.progress.write(f"\nDraft of {draft['step']} ({draft['kind']})")
        for field, value in draft["payload"].items():
            if value not in (None, "", [], {}):
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                self.progress.write(f"  {field}: {textwrap.indent(text, '    ').lstrip()}")
        if draft["problem"]:
            self.progress.write(f"  It would be refused: {draft['problem']}")


def _keep_everything_as_drafts() -> None:
    """This goes round the audit trail, so it is for a scratch copy alone."""
    for kind in kinds.everything():
        Policy.objects.get_or_create(kind=kind, workflow="")
    Policy.objects.update(autonomy=Policy.Autonomy.DRAFT_ONLY)


def _drafts_of(run: Run) -> list[dict[str, Any]]:
    return [
        {
            "step": action.step,
            "kind": action.kind,
            "payload": action.current.payload,
            "problem": action.reason if action.status == Status.FAILED else "",
        }
        for action in run.actions.order_by("pk")
    ]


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
