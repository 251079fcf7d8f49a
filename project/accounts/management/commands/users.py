from argparse import ArgumentParser
from typing import Any

from project.accounts import passwords, people
from project.accounts.sign_in import factors, rules
from workflows.support.commands import PlainCommand
from workflows.support.people import Role


class Command(PlainCommand):
    help = "Add a person, or give someone a way back in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        add = verbs.add_parser("add", help="add a person")
        add.add_argument("name")
        add.add_argument("--role", choices=Role.values, required=True)
        add.add_argument("--email", default="")
        verbs.add_parser("link", help="print a link to choose a new password").add_argument("name")
        verbs.add_parser("reset-factors", help="remove a person's second factors").add_argument("name")
        verbs.add_parser("passwords", help="switch passwords on again").add_argument("state", choices=["on"])

    def handle(self, *args: Any, verb: str, name: str = "", **options: Any) -> None:
        if verb == "passwords":
            rules.change(None, passwords_off=False)
            self.stdout.write("Passwords are on. “users link NAME” lets someone choose one.")
            return
        if verb == "reset-factors":
            factors.reset(None, user := people.named(name))
            self.stdout.write(f"{user} has no second factor now, and is signed out everywhere.")
            return
        if verb == "add":
            user = people.add(None, name, options["role"], email=options["email"].strip())
            self.stdout.write(f"Added {user} as {user.role}.")
        else:
            user = people.named(name)
        link = passwords.new_link(None, user)
        self.stdout.write(f"{user} can choose a password with this link, which works once, for three days:\n{link}")
