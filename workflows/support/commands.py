"""The base of every management command."""

import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from workflows.support.refusals import Refused


class PlainCommand(BaseCommand):
    """Fails with a plain sentence. The `countersign` command has already prepared the data folder and the database."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
    }
    _from_a_shell = False

    def run_from_argv(self, argv: list[str]) -> None:
        self._from_a_shell = "--traceback" not in argv
        super().run_from_argv(argv)

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            for value in options.values():
                _refuse_undecodable(value)
            return super().execute(*args, **options)
        except (Refused, CommandError) as refusal:
            code = getattr(refusal, "returncode", 1)
            if self._from_a_shell:
                self.stderr.write(str(refusal))
                sys.exit(code)
            raise CommandError(refusal, returncode=code) from refusal


def add_verbs(parser: ArgumentParser, summaries: dict[str, str]) -> dict[str, ArgumentParser]:
    """For a command that keeps named things. Every verb takes `--json`, and all but `list` a name."""
    verbs = parser.add_subparsers(dest="verb", required=True)
    parsers = {name: verbs.add_parser(name, help=text, description=text) for name, text in summaries.items()}
    for name, each in parsers.items():
        each.add_argument("--json", action="store_true", dest="as_json", help="print JSON alone")
        if name != "list":
            each.add_argument("name")
    return parsers


def _refuse_undecodable(value: object) -> None:
    for text in value if isinstance(value, list) else [value]:
        if isinstance(text, str) and any("\ud800" <= character <= "\udfff" for character in text):
            raise CommandError(f"The argument {text!a} is not UTF-8 text. Check the terminal's encoding.")
