import json
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.utils.translation import gettext as _

from approvals.audit import export, verification
from approvals.models import Action, AuditEntry, AuditHead
from workflows.support.commands import PlainCommand


class Command(PlainCommand):
    help = "Verify or export the audit trail."

    def add_arguments(self, parser: CommandParser) -> None:
        commands = parser.add_subparsers(dest="command", required=True)
        verify = commands.add_parser("verify", help="exit 0 only if the whole chain holds")
        verify.add_argument("--checkpoint", type=Path, metavar="FILE", help="also check against this checkpoint")
        checkpoint = commands.add_parser("checkpoint", help="print a signed checkpoint, to keep somewhere else")
        exporting = commands.add_parser("export", help="print every entry, as CSV unless --json is given")
        for command in (verify, checkpoint, exporting):
            command.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        # A mistyped data folder is made afresh, and its empty trail would pass for a whole one.
        if not any(model.objects.exists() for model in (AuditEntry, AuditHead, Action)):
            raise CommandError(
                _("There is no audit trail: nobody has set up %(folder)s. Check COUNTERSIGN_HOME and DATABASE_URL.")
                % {"folder": settings.COUNTERSIGN_HOME}
            )
        if options["command"] == "verify":
            self.verify(options["checkpoint"], options["json"])
        elif options["command"] == "checkpoint":
            self.stdout.write(json.dumps(verification.checkpoint()))
        else:
            for text in (export.as_json if options["json"] else export.as_csv)(AuditEntry.objects.all()):
                self.stdout.write(text, ending="")

    def verify(self, file: Path | None, as_json: bool) -> None:
        try:
            checkpoint = verification.read_checkpoint(file.read_bytes()) if file else None
        except OSError as error:
            raise CommandError(_("Could not read %(file)s: %(why)s.") % {"file": file, "why": error.strerror}) from None
        report = verification.verify(checkpoint)
        if as_json:
            self.stdout.write(json.dumps({"ok": not report.problems, **vars(report)}))
        if report.problems:
            raise CommandError("\n".join(report.sentences))
        if not as_json:
            self.stdout.write("\n".join(report.sentences))
