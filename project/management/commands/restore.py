from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from project.backups.restore import restore
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Fill a new, empty installation from a backup, on either database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        restored = restore(file)
        found = restored.aftermath
        lines = [
            f"Restored {restored.rows:,} rows, as they were at {restored.made_at}. Everything since is rolled back:",
            "- Later runs, decisions, uploads and audit entries are gone. What they sent stays sent.",
            "- People, roles, passwords and policy are as they were then. Repeat any later deactivation or change.",
            "- Everyone is signed out, and every invitation and password link has ended. Make new ones as needed.",
        ]
        if found.tokens:
            lines.append(f"- API tokens that work: {found.tokens}. Revoke again any that were revoked since.")
        if found.open_actions:
            lines.append(f"- Open actions: {found.open_actions}. Each is marked as possibly sent.")
        if found.unfinished_runs:
            lines.append(f"- Unfinished runs: {found.unfinished_runs}. What they propose is marked too.")
        if found.in_flight:
            lines.append(f"- Approved actions that were on their way: {found.in_flight}. Each returns to the inbox.")
        self.stdout.write("\n".join(lines))
