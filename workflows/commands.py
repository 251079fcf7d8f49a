"""The base of every management command."""

from typing import Any

from django.core.management import BaseCommand, CommandError

from workflows.refusals import Refused


class PlainCommand(BaseCommand):
    """Prepares a new data folder by itself, and fails with a plain sentence."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(refusal) from refusal
