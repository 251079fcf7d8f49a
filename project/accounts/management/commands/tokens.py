from argparse import ArgumentParser
from typing import Any

from project.accounts import people, tokens
from workflows.support.commands import PlainCommand
from workflows.web.scopes import SCOPES


class Command(PlainCommand):
    help = "Print a new API token for a person. It can't be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_subparsers(dest="verb", required=True).add_parser("add", help="print a new token")
        add.add_argument("name", help="the person whom it acts as")
        add.add_argument("--scope", choices=SCOPES, action="append", help="repeat for each; default: all of them")
        add.add_argument("--label", default="", help="what will use it")
        add.add_argument("--days", type=int, metavar="N", help="until it expires; default: it never does")

    def handle(
        self, *args: Any, name: str, scope: list[str] | None, label: str, days: int | None, **options: Any
    ) -> None:
        self.stdout.write(tokens.issue(None, people.named(name), label, scope or SCOPES, days))
