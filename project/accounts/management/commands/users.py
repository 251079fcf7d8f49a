from argparse import ArgumentParser
from typing import Any

from project.accounts import passwords, people
from workflows.support.commands import PlainCommand
from workflows.support.people import Role


class Command(PlainCommand):
    help = "Add a person, or print a link with which they can choose a new password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        add = verbs.add_parser("add", help="add a person")
        add.add_argument("name")
        add.add_argument("--role", choices=Role.values, required=True)
        add.add_argument("--email", default="")
        verbs.add_parser("link", help="print a link to choose a new password").add_argument("name")

    def handle(self, *args: Any, verb: str, name: str, **options: Any) -> None:
        if verb == "add":
            user = people.add(None, name, options["role"], email=options["email"].strip())
            self.stdout.write(f"Added {user} as {user.role}.")
        else:
            user = people.named(name)
        link = passwords.new_link(None, user)
        self.stdout.write(f"{user} can choose a password with this link, which works once, for three days:\n{link}")
