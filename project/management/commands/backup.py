from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from project.backups import backup
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Write everything to one file. Countersign can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, such as countersign.zip")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        rows = backup.write(file)
        self.stdout.write(f"Wrote {rows:,} rows to {file}. Keep it as you would a password: it holds all your data.")
