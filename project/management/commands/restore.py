from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from project.data.restore import restore
from workflows.commands import PlainCommand


class Command(PlainCommand):
    help = "Fill a new, empty installation from a backup, on either database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        restored = restore(file)
        self.stdout.write(f"Restored {restored.rows:,} rows, as they were at {restored.made_at}.")
        if restored.in_flight:
            self.stdout.write(
                f"Sending is paused. Approved actions that were still on their way: {restored.in_flight}. "
                "Cancel any that went out after the backup was made, then resume sending on the Policy page."
            )
