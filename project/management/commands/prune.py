from argparse import ArgumentParser
from typing import Any

from project.backups import unused_files
from project.backups.retention import prune
from workflows.support.commands import PlainCommand
from workflows.support.refusals import Invalid


class Command(PlainCommand):
    help = "Delete old runs, payloads, saved emails and files. The audit trail stays."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--days", type=int, required=True, help="keep whatever ended within this many days")

    def handle(self, *args: Any, days: int, **options: Any) -> None:
        if not 0 <= days <= 36500:
            raise Invalid("--days must be from 0 to 36500.")
        pruned, files = prune(days), unused_files.delete(days)
        self.stdout.write(
            f"Deleted runs: {pruned.runs}. Blanked payloads: {pruned.payloads}. Deleted emails: {pruned.emails}."
            + (f" Deleted files: {files}." if files else "")
        )
