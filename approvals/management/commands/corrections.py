import json
from argparse import ArgumentParser
from typing import Any

from approvals.learning import cases
from approvals.models import Action
from workflows.engine import runs
from workflows.support.commands import PlainCommand
from workflows.support.people import requester_named


class Command(PlainCommand):
    help = "Export what reviewers made of a workflow's drafts, as a JSON line for each decided action."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", choices=["export"])
        parser.add_argument("workflow")
        parser.add_argument("--step", help="only this action step's")
        parser.add_argument("--user", help="only what this person may see")

    def handle(self, *args: Any, workflow: str, step: str | None, user: str | None, **options: Any) -> None:
        if not Action.objects.filter(workflow=workflow).exists():
            runs.find_workflow(workflow)
        reader = requester_named(user) if user else None
        for case in cases.every(cases.decided(reader).filter(workflow=workflow, **({"step": step} if step else {}))):
            self.stdout.write(json.dumps(case.as_line(reader), ensure_ascii=False))
