from argparse import ArgumentParser
from typing import Any

from project.accounts.models import User
from workflows.commands import PlainCommand
from workflows.people import Role


class Command(PlainCommand):
    help = "Manage people."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_subparsers(dest="verb", required=True).add_parser("add", help="add a person")
        add.add_argument("name")
        add.add_argument("--role", choices=Role.values, required=True)
        add.add_argument("--email", default="")

    def handle(self, *args: Any, name: str, role: str, email: str, **kwargs: Any) -> None:
        User.objects.create_user(name, email, role=role)
