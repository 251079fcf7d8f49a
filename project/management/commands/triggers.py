import json
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from project.accounts.models import User
from project.triggers import roster
from project.triggers.forms import OAUTH, READING
from workflows.mail.oauth import Grant
from workflows.support import vault
from workflows.support.commands import PlainCommand, add_verbs
from workflows.support.refusals import Invalid
from workflows.triggers.mailboxes.imap import Account
from workflows.triggers.models import Trigger


class Command(PlainCommand):
    help = "Start runs from a mailbox or a webhook."

    def add_arguments(self, parser: ArgumentParser) -> None:
        summaries = {
            "add": "Add a mailbox or a webhook.",
            "list": "List the triggers, with their last check, run and error.",
            "pause": "Start no more runs until it is resumed.",
            "resume": "Start runs again, for mail that came meanwhile too.",
            "remove": "Delete a trigger. Its runs are kept.",
        }
        parsers = add_verbs(parser, summaries)
        add = parsers["add"]
        add.add_argument("--workflow", required=True)
        add.add_argument("--owner", required=True, metavar="USER", help="in whose name the runs are started")
        kind = add.add_mutually_exclusive_group(required=True)
        kind.add_argument("--mailbox", metavar="URL", help="imaps://user:password@host:993/INBOX")
        kind.add_argument("--webhook", action="store_true")
        add.add_argument("--input", type=json.loads, default={}, metavar="JSON", help="given to every run as well")
        add.add_argument("--every", type=int, metavar="SECONDS", help="between checks of a mailbox (default: 60)")
        add.add_argument("--hourly-cap", type=int, metavar="N", help="the most runs in an hour (default: 2000)")
        add.add_argument("--verified-by", metavar="NAME", help="the provider's name in Authentication-Results")
        for name in OAUTH:
            add.add_argument(f"--oauth-{name.replace('_', '-')}", dest=name, default="")

    def handle(self, *args: Any, verb: str, as_json: bool, **options: Any) -> None:
        if verb == "list":
            found = [_described(each) for each in Trigger.objects.order_by("name")]
            lines = ["  ".join(str(value) for value in each.values() if value) for each in found]
            self.stdout.write(json.dumps(found) if as_json else "\n".join(lines) or "There are no triggers.")
            return
        if verb == "add":
            trigger = _add(options)
        elif not (trigger := Trigger.objects.filter(name=options["name"]).first()):  # type: ignore[assignment]
            raise Invalid(f"There is no trigger called “{options['name']}”.")
        elif verb != "remove":
            roster.set_paused(None, trigger, verb == "pause")
            trigger.refresh_from_db()
        shown, text = _described(trigger), f"“{trigger.name}” is {'paused' if trigger.is_paused else 'on'}."
        if verb == "remove":
            roster.remove(None, trigger)
            text = f"Removed “{trigger.name}”."
        elif verb == "add" and not trigger.is_mailbox:
            shown["secret"] = vault.decrypt(trigger.secret)
            text = f"POST to {settings.COUNTERSIGN_URL}{trigger.path}, signed with the secret {shown['secret']}"
        self.stdout.write(json.dumps(shown) if as_json else text)


def _add(options: dict[str, Any]) -> Trigger:
    if not (owner := User.objects.filter(username=options["owner"]).first()):
        raise Invalid(f"There is no user called “{options['owner']}”.")
    terms = {name: options[name] for name in READING if options[name] is not None}
    oauth = [options[name] for name in OAUTH]
    if options["webhook"] and (terms or any(oauth)):
        raise Invalid("--every, --hourly-cap, --verified-by and OAuth are for a mailbox.")
    account = (
        None if options["webhook"] else Account.parse(options["mailbox"], grant=Grant(*oauth) if any(oauth) else None)
    )
    return roster.add(
        None, account, owner=owner, **{name: options[name] for name in ("name", "workflow", "input")}, **terms
    )


def _described(trigger: Trigger) -> dict[str, Any]:
    run = trigger.last_run
    return {
        "name": trigger.name,
        "kind": trigger.kind,
        "status": "paused" if trigger.is_paused else "failing" if trigger.is_failing else "on",
        "workflow": trigger.workflow,
        "owner": trigger.owner.username,
        **(
            {"mailbox": trigger.place, "queued": trigger.queued.count()}
            if trigger.is_mailbox
            else {"path": trigger.path}
        ),
        "last_check": trigger.checked_at and trigger.checked_at.isoformat(timespec="seconds"),
        "last_run": run and run.public_id,
        "last_error": trigger.error or None,
    }
