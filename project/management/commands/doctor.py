import json
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management import CommandError

from project.accounts import key_check
from project.config import schema
from project.web.status import checks
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Try the database, broker, workers, scheduler, mail, weather and Claude, and say how to fix each."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json")
        parser.add_argument("--accept-new-key", action="store_true", help="go on after losing the signing key")

    def handle(self, *args: Any, as_json: bool, accept_new_key: bool, **options: Any) -> None:
        if accept_new_key:
            schema.prepare()
            key_check.accept_new_key()
        findings = checks.run(outside=True)
        if as_json:
            self.stdout.write(json.dumps({"checks": [asdict(finding) for finding in findings]}))
        else:
            for finding in findings:
                self.stdout.write(f"{finding.state:<8}{finding.label:<11}{finding.detail}")
                if finding.fix:
                    self.stdout.write(f"{'':<19}{finding.fix}")
        if failed := [finding.label for finding in findings if finding.state == checks.State.FAILED]:
            raise CommandError(f"These need attention: {', '.join(failed)}.")
