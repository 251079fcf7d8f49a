from argparse import ArgumentParser
from typing import Any

from project.accounts.models import Token, User
from workflows.commands import PlainCommand


class Command(PlainCommand):
    help = "Manage API tokens."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_subparsers(dest="verb", required=True).add_parser("add").add_argument("name")

    def handle(self, *args: Any, name: str, **kwargs: Any) -> None:
        self.stdout.write(Token.objects.issue(User.objects.get(username=name))[1])
